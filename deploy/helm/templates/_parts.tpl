{{/*
The parts of a release, as YAML: each one's own values, and what follows from all of the values.
The bot is the part with no port, and the gateway the one with a port and no `grpc`.
`calls` names only parts that are on.
`storage` is "postgresql", "none", "claim/<name>", or empty for a part that has no data.
*/}}
{{- define "hive.parts" -}}
{{- $ports := dict "agent" 50051 "memory" 50052 "tools" 50053 "work" 50054 "gateway" 8420 }}
{{- $calls := dict
  "agent" (list "memory" "tools" "work")
  "tools" (list "memory" "work")
  "work" (list "agent" "memory" "tools")
  "gateway" (list "agent" "memory" "tools" "work")
  "matrix" (list "agent" "memory" "work") }}
{{- $on := dict "matrix" .Values.matrix.enabled }}
{{- /* An upgrade with --reuse-values from a chart without one of these has none of its defaults. */}}
{{- range $id, $own := dict "work" (list "existingClaim") "gateway" (list "hosts" "ingress") }}
{{- $values := get $.Values $id | default (dict "enabled" false) }}
{{- if dig "enabled" true $values }}
{{- range concat (list "enabled" "replicas" "autoscaling" "resources" "env" "secretEnv" "egress") $own }}
{{- if not (hasKey $values .) }}
{{- fail (printf "%s.%s has no value, as --reuse-values leaves out a newer chart's defaults; use --reset-then-reuse-values" $id .) }}
{{- end }}
{{- end }}
{{- end }}
{{- $_ := set $on $id $values.enabled }}
{{- end }}
{{- range $id := list "memory" "tools" "agent" "work" "gateway" "matrix" }}
{{- $values := get $.Values $id }}
{{- $port := get $ports $id }}
{{- if dig $id true $on }}
{{- $peers := get $calls $id | default list }}
{{- $name := printf "%s-%s" $.Release.Name $id }}
{{- $stores := ne $id "gateway" }}
{{- $grpc := not (has $id (list "gateway" "matrix")) }}
{{- $postgresql := and $grpc $.Values.database.url.name }}
{{- $claim := and $stores (not $postgresql) $.Values.persistence.enabled (or $values.existingClaim $name) }}
{{- $scales := dig "autoscaling" "enabled" false $values }}
{{ $id }}:
  id: {{ $id }}
  name: {{ $name | quote }}
  port: {{ $port | default 0 }}
  grpc: {{ $grpc }}
  protocol: {{ if $grpc }}grpc{{ else if $.Values.tls.secretName }}https{{ else }}http{{ end }}
  host: {{ printf "%s.%s.svc" $name $.Release.Namespace | quote }}
  calls: {{ $on.work | ternary $peers (without $peers "work") | toJson }}
  many: {{ or $scales (gt (dig "replicas" 1 $values | int) 1) }}
  postgresql: {{ not (not $postgresql) }}
  claim: {{ $claim | default "" | quote }}
  storage: {{ if $postgresql }}postgresql{{ else if $claim }}claim/{{ $claim }}{{ else if $stores }}none{{ else }}""{{ end }}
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
