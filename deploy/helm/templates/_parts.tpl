{{/*
The parts of a release, as YAML: each one's own values, and what follows from all of the values.
The bot is the part with no port. `calls` names only parts that are on.
`storage` is "postgresql", "none", or "claim/<name>".
*/}}
{{- define "hive.parts" -}}
{{- $ports := dict "agent" 50051 "memory" 50052 "tools" 50053 "work" 50054 }}
{{- $calls := dict
  "agent" (list "memory" "tools" "work")
  "tools" (list "memory" "work")
  "work" (list "agent" "memory" "tools")
  "matrix" (list "agent" "memory" "work") }}
{{- /* An upgrade with --reuse-values from a chart without `work` has none of its defaults. */}}
{{- $work := .Values.work | default (dict "enabled" false) }}
{{- if dig "enabled" true $work }}
{{- range list "enabled" "replicas" "autoscaling" "resources" "existingClaim" "env" "secretEnv" "egress" }}
{{- if not (hasKey $work .) }}
{{- fail (printf "work.%s has no value, as --reuse-values leaves out a newer chart's defaults; use --reset-then-reuse-values" .) }}
{{- end }}
{{- end }}
{{- end }}
{{- $on := dict "work" $work.enabled "matrix" .Values.matrix.enabled }}
{{- range $id := list "memory" "tools" "agent" "work" "matrix" }}
{{- $values := get $.Values $id }}
{{- $port := get $ports $id }}
{{- if dig $id true $on }}
{{- $peers := get $calls $id | default list }}
{{- $name := printf "%s-%s" $.Release.Name $id }}
{{- $postgresql := and $port $.Values.database.url.name }}
{{- $claim := and (not $postgresql) $.Values.persistence.enabled (or $values.existingClaim $name) }}
{{- $scales := dig "autoscaling" "enabled" false $values }}
{{ $id }}:
  id: {{ $id }}
  name: {{ $name | quote }}
  port: {{ $port | default 0 }}
  host: {{ printf "%s.%s.svc" $name $.Release.Namespace | quote }}
  calls: {{ $on.work | ternary $peers (without $peers "work") | toJson }}
  many: {{ or $scales (gt (dig "replicas" 1 $values | int) 1) }}
  postgresql: {{ not (not $postgresql) }}
  claim: {{ $claim | default "" | quote }}
  storage: {{ if $postgresql }}postgresql{{ else if $claim }}claim/{{ $claim }}{{ else }}none{{ end }}
  workspace: {{ dig "workspace" "claimName" "" $values | quote }}
  values: {{ toJson $values }}
{{- end }}
{{- end }}
{{- end }}

{{/* The rest take (list $ part). */}}
{{- define "hive.selector" -}}
app.kubernetes.io/name: hive
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ (last .).id }}
{{- end }}

{{- define "hive.metadata" -}}
{{- $root := first . -}}
name: {{ (last .).name | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "hive.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}
