{{- with .Values.ingress }}
{{- if .enabled }}
{{- $parts := include "hive.parts" $ | fromYaml }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "hive.metadata" (list $ (dict "id" "ingress" "name" $.Release.Name)) | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecretName }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecretName }}}
  {{- end }}
  rules:
    - host: {{ required "an ingress needs ingress.host" .host | quote }}
      http:
        paths:
          {{- /* The agent service takes the rest, which includes health and reflection. */}}
          {{- range $id, $path := dict "memory" "/hive.memory.v1.MemoryService" "tools" "/hive.tools.v1.ToolRegistryService" "work" "/hive.work.v1.WorkService" "agent" "/" }}
          {{- with get $parts $id }}
          - path: {{ $path }}
            pathType: Prefix
            backend:
              service: {name: {{ quote .name }}, port: {name: grpc}}
          {{- end }}
          {{- end }}
{{- end }}
{{- end }}
