{{/*
The groups of interchangeable pods that the mode has, as a JSON list. Each has a name, a role, a
selector and, for a shard, its I/N.

A shard's name includes N, so that pods of two different splits never stand behind one Service.
*/}}
{{- define "demilog.groups" -}}
{{- $name := include "demilog.name" . }}
{{- $front := include "demilog.frontSelector" . | fromYaml }}
{{- $role := get $front "app.kubernetes.io/component" }}
{{- $groups := list (dict "name" (eq $role "gateway" | ternary (print $name "-gateway") $name) "role" $role "selector" $front) }}
{{- if eq .Values.mode "shards" }}
  {{- $count := int .Values.shards }}
  {{- range until $count }}
    {{- $label := printf "%d-of-%d" . $count }}
    {{- $selector := merge (dict "app.kubernetes.io/component" "shard" "shard" $label) $front }}
    {{- $groups = append $groups (dict "name" (print $name "-shard-" $label) "role" "shard" "selector" $selector "shard" (printf "%d/%d" . $count)) }}
  {{- end }}
{{- end }}
{{- toJson $groups }}
{{- end }}
