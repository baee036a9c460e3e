{{- /* An Ingress up to its paths. Takes (list $ part values key), where the key names the values. */}}
{{- define "hive.ingress" -}}
{{- $values := index . 2 -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "hive.metadata" (slice . 0 2) | nindent 2 }}
  annotations: {{ toJson $values.annotations }}
spec:
  {{- with $values.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $values.tlsSecretName }}
  tls:
    - {hosts: [{{ quote $values.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ required (printf "an ingress needs %s.host" (last .)) $values.host | quote }}
      http:
        paths:
{{- end }}

{{- $parts := include "hive.parts" . | fromYaml }}
{{- if .Values.ingress.enabled }}
---
{{ include "hive.ingress" (list $ (dict "id" "ingress" "name" .Release.Name) .Values.ingress "ingress") }}
          {{- /* The agent service takes the rest, which includes health and reflection. */}}
          {{- range $path, $id := dict "/hive.memory.v1.MemoryService" "memory" "/hive.tools.v1.ToolRegistryService" "tools" "/hive.work.v1.WorkService" "work" "/hive.work.v1.GrowthService" "work" "/" "agent" }}
          {{- with get $parts $id }}
          - path: {{ $path }}
            pathType: Prefix
            backend:
              service: {name: {{ quote .name }}, port: {name: grpc}}
          {{- end }}
          {{- end }}
{{- end }}
{{- with $parts.gateway }}
{{- if .values.ingress.enabled }}
---
{{ include "hive.ingress" (list $ . .values.ingress "gateway.ingress") }}
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ quote .name }}, port: {number: {{ .port }}}}
{{- end }}
{{- end }}
