{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "demilog.name" . }}
  labels:
    {{- include "demilog.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The dashboard and the alerts rely on job="demilog" and on the shard label.
  jobLabel: app.kubernetes.io/name
  podTargetLabels: [shard]
  selector:
    matchLabels:
      {{- include "demilog.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
