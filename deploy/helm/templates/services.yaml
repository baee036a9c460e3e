{{- range $part := include "hive.parts" . | fromYaml }}
{{- if $part.port }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hive.metadata" (list $ $part) | nindent 2 }}
spec:
  {{- if $part.grpc }}
  # A cluster IP balances connections, and a gRPC client makes only one. Headless, the name
  # resolves to every ready pod, and the client's round_robin balances calls.
  clusterIP: None
  {{- end }}
  selector:
    {{- include "hive.selector" (list $ $part) | nindent 4 }}
  ports:
    - {name: {{ $part.protocol }}, port: {{ $part.port }}}
    - {name: metrics, port: 9090}
{{- end }}
{{- end }}
