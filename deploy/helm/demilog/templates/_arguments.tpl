{{/* demilogd's arguments, for (dict "root" $ "group" GROUP). */}}
{{- define "demilog.arguments" -}}
{{- $values := .root.Values -}}
- --listen=0.0.0.0:50051
- --metrics-listen=0.0.0.0:9464
- --grace-seconds={{ int $values.shutdown.graceSeconds }}
{{- if eq .group.role "single" }}
- --store=/var/lib/demilog/demilog.db
{{- else }}
- --max-connection-age-seconds={{ int $values.maxConnectionAgeSeconds }}
{{- end }}
{{- if $values.tls.secretName }}
- --tls-cert=/etc/demilog/tls/tls.crt
- --tls-key=/etc/demilog/tls/tls.key
{{- end }}
{{- if $values.tls.requireClientCertificate }}
- --tls-client-ca=/etc/demilog/tls/ca.crt
{{- end }}
{{- if $values.tokens.secretName }}
- --tokens=/etc/demilog/tokens/tokens
{{- end }}
{{- if $values.insecure }}
- --insecure
{{- end }}
{{- if eq .group.role "gateway" }}
{{ include "demilog.gatewayArguments" .root }}
{{- else }}
- --device={{ $values.server.device }}
{{- with $values.server.deviceMemory }}
- --device-memory={{ . }}
{{- end }}
{{- with .group.shard }}
- --shard={{ . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "demilog.gatewayArguments" -}}
{{- $addresses := list }}
{{- range include "demilog.groups" . | fromJsonArray }}
  {{- if .shard }}{{ $addresses = append $addresses (print .name ":50051") }}{{ end }}
{{- end -}}
- --shards={{ join "," $addresses }}
{{- if .Values.tls.secretName }}
- --shard-tls-ca=/etc/demilog/tls/ca.crt
- --shard-tls-server-name={{ .Values.tls.serverName | default (printf "%s.%s.svc" (include "demilog.name" .) .Release.Namespace) }}
{{- end }}
{{- if .Values.tls.requireClientCertificate }}
- --shard-tls-cert=/etc/demilog/tls/tls.crt
- --shard-tls-key=/etc/demilog/tls/tls.key
{{- end }}
{{- if .Values.tokens.secretName }}
- --shard-token-file=/etc/demilog/tokens/gateway
{{- end }}
{{- end }}
