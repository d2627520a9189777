{{- /* Rules between values. The schema could state them, but not say what to do. */}}
{{- with .Values }}
{{- if and .tls.requireClientCertificate (not .tls.secretName) }}
  {{- fail "tls.requireClientCertificate needs tls.secretName" }}
{{- end }}
{{- if not (or .insecure (and .tls.secretName (or .tokens.secretName .tls.requireClientCertificate))) }}
  {{- fail "anyone who can reach the pods could read and delete sketches; set tls.secretName with tokens.secretName or tls.requireClientCertificate, or set insecure=true to allow that" }}
{{- end }}
{{- if eq .mode "single" }}
  {{- if .database.secretName }}
    {{- fail "mode single keeps its sketches in SQLite; set mode=replicas to use database.secretName" }}
  {{- end }}
  {{- if .autoscaling.enabled }}
    {{- fail "autoscaling needs mode replicas or shards" }}
  {{- end }}
{{- else if not .database.secretName }}
  {{- fail (printf "mode %s needs database.secretName, a Secret with a postgresql:// URL" .mode) }}
{{- end }}
{{- if and .autoscaling.enabled (gt (int .autoscaling.minReplicas) (int .autoscaling.maxReplicas)) }}
  {{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas" }}
{{- end }}
{{- end }}
