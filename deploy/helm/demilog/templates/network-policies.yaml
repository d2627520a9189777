{{- if .Values.networkPolicy.enabled }}
{{- range include "demilog.groups" . | fromJsonArray }}
{{- $gateways := list (dict "podSelector" (dict "matchLabels" (include "demilog.frontSelector" $ | fromYaml))) }}
{{- $callers := eq .role "shard" | ternary $gateways $.Values.networkPolicy.clients }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .name }}
  labels: {{- include "demilog.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- toYaml .selector | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port, $peers := dict "grpc" $callers "metrics" $.Values.networkPolicy.scrapers }}
    {{- /* A rule with no peers would admit everyone. */}}
    {{- if $peers }}
    - ports:
        - port: {{ $port }}
      from: {{- toYaml $peers | nindent 8 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
