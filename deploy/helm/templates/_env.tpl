{{/* A container's variables. Takes (list $ part). */}}
{{- define "hive.env" -}}
{{- $root := first . }}
{{- $part := last . }}
{{- $v := $root.Values }}
{{- $parts := include "hive.parts" $root | fromYaml }}
{{- $plain := dict }}
{{- $secret := dict }}
{{- $tls := not (not $v.tls.secretName) }}

{{- range $part.calls }}
{{- $peer := get $parts . }}
{{- /* The bot is a client, and a client's name for the agent service's address is HIVE_ADDRESS. */}}
{{- $variable := and (eq . "agent") (not $part.port) | ternary "HIVE_ADDRESS" (printf "HIVE_%s_ADDRESS" (upper .)) }}
{{- $_ := set $plain $variable (printf "%s:%d" $peer.host (int $peer.port)) }}
{{- end }}
{{- if and $v.tls.secretName $v.tls.caKey }}
{{- $_ := set $plain "HIVE_TLS_CA_FILE" (printf "/etc/hive/tls/%s" $v.tls.caKey) }}
{{- end }}

{{- if $part.port }}
{{- $_ := set $plain "HIVE_HOST" "0.0.0.0" }}
{{- $_ := set $plain "HIVE_ALLOW_UNAUTHENTICATED" $v.auth.allowUnauthenticated }}
{{- $_ := set $plain "HIVE_METRICS_PORT" 9090 }}
{{- $_ := set $plain "HIVE_TLS_CERT_FILE" (ternary "/etc/hive/tls/tls.crt" "" $tls) }}
{{- $_ := set $plain "HIVE_TLS_KEY_FILE" (ternary "/etc/hive/tls/tls.key" "" $tls) }}
{{- end }}

{{- if $part.grpc }}
{{- $_ := set $plain "HIVE_DATA_DIR" "/data" }}
{{- $_ := set $plain "HIVE_PORT" $part.port }}
{{- $_ := set $plain "HIVE_OIDC_ISSUER" $v.auth.oidcIssuer }}
{{- $_ := set $plain "HIVE_OIDC_CLAIMS" ($v.auth.oidcClaims | default "") }}
{{- $_ := set $secret "HIVE_AUTH_SECRET" $v.auth.secret }}
{{- $_ := set $secret "HIVE_SERVICE_SECRET" $v.auth.serviceSecret }}
{{- $_ := set $secret "HIVE_DATABASE_URL" $v.database.url }}
{{- $_ := set $plain "HIVE_HEALTH_PORT" (ternary 50050 "" $tls) }}
{{- else if eq $part.id "gateway" }}
{{- $hosts := list $part.name (trimSuffix ".svc" $part.host) $part.host (printf "%s.cluster.local" $part.host) }}
{{- $outside := $part.values.ingress.enabled | ternary (list $part.values.ingress.host) list }}
{{- $_ := set $plain "HIVE_WEB_HOSTS" (concat $hosts $outside $part.values.hosts | join ",") }}
{{- $_ := set $plain "HIVE_WEB_PORT" $part.port }}
{{- else }}
{{- $_ := set $plain "HIVE_TLS" $tls }}
{{- $_ := set $secret "HIVE_AUTH_SECRET" $v.auth.secret }}
{{- $_ := set $plain "HIVE_MATRIX_DATA_DIR" "/data" }}
{{- $_ := set $plain "HIVE_MATRIX_HOMESERVER" (required "the bot needs matrix.homeserver" $v.matrix.homeserver) }}
{{- $_ := set $plain "HIVE_MATRIX_USERS" (required "the bot needs matrix.users" $v.matrix.users) }}
{{- $_ := set $secret "HIVE_MATRIX_ACCESS_TOKEN" $v.matrix.accessToken }}
{{- end }}

{{- if eq $part.id "tools" }}
{{- $workspace := not (not $part.workspace) }}
{{- $_ := set $plain "HIVE_FILE_TOOLS" $workspace }}
{{- $_ := set $plain "HIVE_SHELL" (ternary ($v.tools.workspace.shell | default "off") "off" $workspace) }}
{{- $_ := set $plain "HIVE_WORKSPACE_DIR" (ternary "/workspace" "" $workspace) }}
{{- $_ := set $plain "HIVE_SECRETS_DIR" (and $v.tools.sourceSecretName "/etc/hive/sources") }}
{{- else if eq $part.id "agent" }}
{{- $_ := set $plain "ANTHROPIC_BASE_URL" $v.model.baseUrl }}
{{- $_ := set $plain "ANTHROPIC_WORKSPACE_ID" $v.model.workspaceId }}
{{- $_ := set $secret "ANTHROPIC_API_KEY" (merge (dict "optional" true) $v.model.apiKey) }}
{{- end }}

{{- $shared := ternary $v.env (pick $v.env "HIVE_AUTH_AUDIENCE") (not (not $part.port)) }}
{{- $given := mergeOverwrite (dict) $shared $part.values.env }}
{{- range concat (keys $given) (keys $part.values.secretEnv) }}
{{- if or (hasKey $plain .) (hasKey $secret .) }}
{{- fail (printf "%s is set by the chart, so take it out of env and secretEnv; values.yaml shows the value that decides it" .) }}
{{- end }}
{{- if and (hasKey $given .) (regexMatch "(_KEY|_SECRET|_TOKEN|_PASSWORD)$|^HIVE_SECRET_" .) }}
{{- fail (printf "%s would be readable in the Deployment; put it in a Secret and name that in %s.secretEnv" . $part.id) }}
{{- end }}
{{- end }}

{{- range $name, $value := mergeOverwrite $plain $given }}
{{- if and (not (kindIs "invalid" $value)) (ne (toString $value) "") (not (hasKey $part.values.secretEnv $name)) }}
- name: {{ $name }}
  {{- /* toString would spell 1048576 as 1.048576e+06. */}}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
{{- end }}
{{- end }}
{{- range $name, $reference := merge $secret $part.values.secretEnv }}
{{- if $reference.name }}
- name: {{ $name }}
  valueFrom:
    secretKeyRef: {{ toJson $reference }}
{{- end }}
{{- end }}
{{- end }}
