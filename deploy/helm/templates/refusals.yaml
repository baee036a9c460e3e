{{- /* Combinations that would lose data or leave Hive open. This file renders nothing. */}}
{{- $v := .Values }}
{{- $parts := include "hive.parts" . | fromYaml }}
{{- $web := dig "gateway" "values" "ingress" dict $parts }}

{{- if not (or $v.auth.secret.name $v.auth.oidcIssuer) }}
  {{- if not $v.auth.allowUnauthenticated }}
    {{- fail "without authentication every caller is an admin; set auth.secret.name or auth.oidcIssuer, or else auth.allowUnauthenticated=true" }}
  {{- else if or $v.ingress.enabled $web.enabled }}
    {{- fail "an ingress without authentication makes everyone outside an admin; set auth.secret.name or auth.oidcIssuer" }}
  {{- end }}
{{- end }}
{{- if and $v.auth.oidcIssuer (not (or $v.auth.secret.name $v.auth.serviceSecret.name)) }}
  {{- fail "auth.oidcIssuer needs auth.serviceSecret.name, to sign the calls between services" }}
{{- end }}
{{- if and $v.matrix.enabled $v.auth.oidcIssuer (not $v.auth.secret.name) }}
  {{- fail "the Matrix bot signs a token for each person, so it needs auth.secret.name beside auth.oidcIssuer" }}
{{- end }}
{{- if and $v.ingress.enabled $web.enabled (eq $v.ingress.host $web.host) }}
  {{- fail "gRPC and HTTP use the same paths, so gateway.ingress.host must differ from ingress.host" }}
{{- end }}

{{- range $id, $part := omit $parts "gateway" }}
  {{- if and $part.many (not $part.postgresql) }}
    {{- fail (printf "replicas of %s can't share SQLite; set database.url.name, or keep one replica with no autoscaling" $id) }}
  {{- end }}
  {{- if and $part.values.existingClaim (not $part.claim) }}
    {{- fail (printf "the data in %s.existingClaim would not be used; remove it, or turn persistence on and database.url off" $id) }}
  {{- end }}
  {{- if and (eq $part.storage "none") (not $v.persistence.allowDataLoss) }}
    {{- fail (printf "%s would lose its data with its pod; set persistence.enabled=true or, for a trial, persistence.allowDataLoss=true" $id) }}
  {{- end }}
  {{- if and $part.claim (eq $part.claim $parts.tools.workspace) }}
    {{- fail (printf "tools could overwrite the data of %s; give tools.workspace.claimName a claim of its own" $id) }}
  {{- end }}
  {{- /* Only an install or upgrade can look; `helm template` finds nothing here. */}}
  {{- $running := lookup "apps/v1" "Deployment" $.Release.Namespace $part.name }}
  {{- $before := dig "metadata" "annotations" "hive/storage" $part.storage $running }}
  {{- if and (ne $before $part.storage) (not $v.database.allowSwitch) }}
    {{- fail (printf "%s keeps its data in %s, and would start without it in %s; restore the earlier values, or export the data and set database.allowSwitch=true" $id $before $part.storage) }}
  {{- end }}
{{- end }}

{{- if and $parts.tools.workspace $parts.tools.many (ne $v.tools.workspace.accessMode "ReadWriteMany") }}
  {{- fail "replicas of tools must all see one workspace; use a ReadWriteMany claim and say so in tools.workspace.accessMode" }}
{{- end }}
{{- if and (eq (toString $v.tools.workspace.shell) "unsandboxed") (not $parts.tools.workspace) }}
  {{- fail "the shell needs a workspace; set tools.workspace.claimName" }}
{{- end }}
