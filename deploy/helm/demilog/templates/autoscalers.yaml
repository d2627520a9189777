{{- if .Values.autoscaling.enabled }}
{{- range include "demilog.groups" . | fromJsonArray }}
{{- if ne .role "gateway" }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .name }}
  labels: {{- include "demilog.labels" $ | nindent 4 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ .name }}
  minReplicas: {{ int $.Values.autoscaling.minReplicas }}
  maxReplicas: {{ int $.Values.autoscaling.maxReplicas }}
  metrics:
    - type: Pods
      pods:
        metric:
          name: demilog_mean_queue_wait_seconds
        target:
          type: AverageValue
          averageValue: {{ int $.Values.autoscaling.queueWaitMilliseconds }}m
  # The wait is far from proportional to the load, and a new pod must load and attract streams
  # before it helps. So go one pod at a time.
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 60
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - {type: Pods, value: 1, periodSeconds: 600}
{{- end }}
{{- end }}
{{- end }}
