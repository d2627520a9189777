{{- if ne .Values.mode "single" }}
{{- range include "demilog.groups" . | fromJsonArray }}
{{- $isGateway := eq .role "gateway" }}
{{- $settings := $isGateway | ternary $.Values.gateway $.Values.server }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name }}
  labels: {{- include "demilog.labels" $ | nindent 4 }}
spec:
  {{- if or $isGateway (not $.Values.autoscaling.enabled) }}
  replicas: {{ int $settings.replicas }}
  {{- end }}
  progressDeadlineSeconds: {{ add $settings.startupSeconds 600 }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {{- toYaml $settings.rollingUpdate | nindent 6 }}
  selector:
    matchLabels: {{- toYaml .selector | nindent 6 }}
  template: {{- include "demilog.pod" (dict "root" $ "group" .) | nindent 4 }}
{{- end }}
{{- end }}
