{{/* Short enough for the longest suffix, and for what Kubernetes adds to a StatefulSet's name. */}}
{{- define "demilog.name" -}}
{{- contains "demilog" .Release.Name | ternary .Release.Name (print .Release.Name "-demilog") | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{- define "demilog.selector" -}}
app.kubernetes.io/name: demilog
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "demilog.labels" -}}
{{ include "demilog.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* Selects the pods that clients talk to. */}}
{{- define "demilog.frontSelector" -}}
{{ include "demilog.selector" . }}
app.kubernetes.io/component: {{ get (dict "single" "single" "replicas" "replica" "shards" "gateway") .Values.mode }}
{{- end }}
