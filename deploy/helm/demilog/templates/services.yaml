{{- define "demilog.grpcPort" -}}
- name: grpc
  port: 50051
  targetPort: grpc
  {{- /* A mesh that took TLS for plain gRPC would break it. */}}
  appProtocol: {{ empty .Values.tls.secretName | ternary "grpc" "tls" }}
{{- end }}

{{- $name := include "demilog.name" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "demilog.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "demilog.frontSelector" . | nindent 4 }}
  ports: {{- include "demilog.grpcPort" . | nindent 4 }}
{{- range include "demilog.groups" . | fromJsonArray }}
---
# Resolves to every ready pod of the group, for round robin in the caller.
apiVersion: v1
kind: Service
metadata:
  name: {{ eq .role "shard" | ternary .name (print $name "-headless") }}
  labels: {{- include "demilog.labels" $ | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- toYaml .selector | nindent 4 }}
  ports: {{- include "demilog.grpcPort" $ | nindent 4 }}
{{- end }}
---
# Apart from the others, so that a load balancer never exposes the metrics.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  labels:
    {{- include "demilog.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "demilog.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 9464
      targetPort: metrics
