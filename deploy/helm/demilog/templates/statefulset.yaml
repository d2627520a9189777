{{- if eq .Values.mode "single" }}
{{- $group := include "demilog.groups" . | fromJsonArray | first }}
# A StatefulSet never runs two pods on one volume, and leaves the volume when it is deleted.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $group.name }}
  labels: {{- include "demilog.labels" . | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ $group.name }}-headless
  selector:
    matchLabels: {{- toYaml $group.selector | nindent 6 }}
  template: {{- include "demilog.pod" (dict "root" . "group" $group) | nindent 4 }}
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
{{- end }}
