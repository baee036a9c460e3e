{{- $policy := .Values.networkPolicy }}
{{- $parts := include "hive.parts" . | fromYaml }}
{{- range $part := ternary $parts (dict) $policy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hive.metadata" (list $ $part) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "hive.selector" (list $ $part) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if $part.port }}
  {{- $callers := $policy.clients }}
  {{- range $other := $parts }}
  {{- if has $part.id $other.calls }}
  {{- $labels := include "hive.selector" (list $ $other) | fromYaml }}
  {{- $callers = append $callers (dict "podSelector" (dict "matchLabels" $labels)) }}
  {{- end }}
  {{- end }}
  {{- /* A rule whose `from` is empty admits everyone, so it is left out. */}}
  ingress:
    {{- with $callers }}
    - ports: [{port: {{ $part.port }}}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- with $policy.monitoring }}
    - ports: [{port: 9090}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
  {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- /* A policy sees the port of the DNS pods, not of their service, and OpenShift's is 5353. */}}
    - ports: [{port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
      to:
        - namespaceSelector: {}
    {{- range $part.calls }}
    {{- $peer := get $parts . }}
    - ports: [{port: {{ $peer.port }}}]
      to:
        - podSelector:
            matchLabels:
              {{- include "hive.selector" (list $ $peer) | nindent 14 }}
    {{- end }}
    {{- if $part.postgresql }}
    - ports: [{port: {{ $.Values.database.port }}}]
    {{- end }}
    {{- if and $policy.publicEgress (ne $part.id "gateway") }}
    - ports: [{port: 80}, {port: 443}]
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
    {{- end }}
    {{- with concat $policy.egress $part.values.egress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
