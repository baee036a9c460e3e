image: {registry: "registry.example.com:5000/hive/", tag: "1.10", pullSecrets: [pull]}
auth:
  oidcIssuer: https://login.example.com
  oidcClaims: {roles: "https://example.com/roles"}
  serviceSecret: {name: hive}
model: {baseUrl: "http://model.models.svc:8080", workspaceId: wrkspc_1}
database:
  url: {name: postgres-app, key: uri}
  port: 6432
persistence: {storageClass: fast}
tls: {secretName: hive-tls}
ingress:
  enabled: true
  host: hive.example.com
  className: traefik
  annotations: {example.com/protocol: grpc}
  tlsSecretName: hive-public-tls
networkPolicy:
  clients: []
  monitoring:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  publicEgress: false
  egress:
    - ports: [{port: 4317}]
env:
  HIVE_OTLP_ENDPOINT: http://collector.monitoring.svc:4317
  HIVE_MAX_TEXT_BYTES: 2097152
  HIVE_AUTH_AUDIENCE: acme
  HIVE_LOG_TEXT: true
  HIVE_RATE_LIMIT: 50
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 1
        preference:
          matchExpressions: [{key: fast, operator: Exists}]
podAnnotations: {example.com/team: platform}
podLabels: {team: platform}
memory:
  autoscaling: {enabled: true}
  env: {HIVE_LOG_TEXT: false, HIVE_RATE_LIMIT: 0}
tools:
  replicas: 2
  sourceSecretName: hive-sources
  workspace: {claimName: workspace, accessMode: ReadWriteMany}
  env:
    HIVE_MCP_SERVERS:
      files: {command: files-server, args: [--read-only]}
  secretEnv:
    HIVE_BRAVE_API_KEY: {name: hive, key: brave-api-key}
agent:
  replicas: 3
  egress:
    - ports: [{port: 8080}]
work:
  autoscaling: {enabled: true}
  env: {HIVE_MAX_PARALLEL_TASKS: 2}
gateway:
  autoscaling: {enabled: true}
  hosts: [console.internal]
  ingress:
    enabled: true
    host: console.example.com
    className: nginx
    annotations: {nginx.ingress.kubernetes.io/backend-protocol: HTTPS}
    tlsSecretName: console-public-tls
  env: {HIVE_WEB_ORIGINS: "https://app.example.com"}
matrix:
  enabled: true
  homeserver: https://matrix.example.org
  users: |
    {"*:example.org": {"roles": ["PM"]}, "@guest:example.org": null}
  env: {HIVE_MATRIX_AGENT: pm}
