# A secret is always a reference, {name, key}, to a Secret in the release's namespace.
# An empty name means "not used".

image:
  # No image is published. Build them from deploy/Dockerfile and push them to a registry of yours;
  # the chart runs <registry>/hive-<name> for memory, tools, agent, work, gateway and matrix.
  registry: localhost
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of image pull Secrets.
  pullSecrets: []

auth:
  # Signs callers' tokens; 32 characters or more.
  secret: {name: hive, key: auth-secret}
  # An OIDC provider whose tokens are accepted, with or without `secret`.
  oidcIssuer: ""
  # Its names for Hive's claims, where they differ, such as {roles: "https://example.com/roles"}.
  oidcClaims: {}
  # Signs calls between the services. Unused: `secret` does.
  serviceSecret: {name: "", key: service-secret}
  # With neither a secret nor an issuer, whoever reaches a pod is an admin.
  allowUnauthenticated: false

model:
  # The agent service starts without this key, and Chat then says that it is missing.
  apiKey: {name: hive, key: anthropic-api-key}
  # The workspace to act in, which an organisation's key needs.
  workspaceId: ""
  # Another server that speaks the Messages API.
  baseUrl: ""

database:
  # A postgresql:// URL. Unused: each service has one replica, and SQLite on a volume of its own.
  url: {name: "", key: database-url}
  # The port that the network policy opens for it.
  port: 5432
  # An upgrade that points a service at other storage is refused without this, as no data moves.
  allowSwitch: false

# The volumes for SQLite and for the Matrix bot's state. Uninstalling keeps them.
persistence:
  enabled: true
  # Of each service's. The bot's is 1Gi.
  size: 10Gi
  # Empty: the cluster's default. SQLite needs a block device, not NFS.
  storageClass: ""
  # For a trial with `enabled: false`, in which a pod's data ends with the pod.
  allowDataLoss: false

tls:
  # A kubernetes.io/tls Secret for each service's name, <release>-<service>.<namespace>.svc.
  secretName: ""
  # The key in that Secret of the roots to trust. Empty: the system's.
  caKey: ca.crt

# One address for all the services, behind a controller that speaks gRPC to its backends.
# For browsers and plain HTTP, see `gateway.ingress`.
ingress:
  enabled: false
  host: ""
  className: ""
  annotations: {}
  tlsSecretName: ""

# Everything that is not listed here, DNS or a call between Hive's own pods is denied.
networkPolicy:
  enabled: true
  # Who may call the services and the gateway, as NetworkPolicy peers. By default, this namespace.
  clients:
    - podSelector: {}
  # Who may read the metrics.
  monitoring:
    - podSelector: {}
  # Ports 80 and 443 of public addresses: the model, the web tools, OIDC and the embedder's download.
  # The gateway needs none of these, and never gets them.
  publicEgress: true
  # More NetworkPolicy egress rules for every pod, such as one for a trace collector.
  egress: []

# Settings for the services and the gateway, such as HIVE_OTLP_ENDPOINT. Each has `env` of its own too.
env: {}

# Added to the restricted profile. Where the cluster picks the ids, as OpenShift does, set it to null.
podSecurityContext: {runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}

# docs/benchmarks.md has the measurements behind each `resources`.
memory:
  replicas: 1
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 6, cpuPercent: 70}
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 2Gi}
  # A claim to use for SQLite in place of a new one, such as one restored from a snapshot.
  existingClaim: ""
  env: {}
  # Variables from Secrets, as NAME: {name, key}.
  secretEnv: {}
  # More egress rules for these pods alone.
  egress: []

tools:
  replicas: 1
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 6, cpuPercent: 70}
  resources:
    requests: {cpu: 350m, memory: 768Mi}
    limits: {memory: 2Gi}
  existingClaim: ""
  env:
    # As long as a tool may run, so that an update cuts none short.
    HIVE_SHUTDOWN_GRACE_SECONDS: 60
  secretEnv: {}
  egress: []
  # A Secret with the credentials of tool sources, under keys named <company>.<name>.
  sourceSecretName: ""
  workspace:
    # A claim of yours for the file and shell tools, which are off without one.
    claimName: ""
    # That claim's access mode. More than one replica needs ReadWriteMany.
    accessMode: ReadWriteOnce
    # sandbox, off or unsandboxed. See docs/kubernetes.md before choosing the last.
    shell: sandbox

agent:
  replicas: 1
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 6, cpuPercent: 70}
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  existingClaim: ""
  env: {}
  secretEnv: {}
  egress: []

# Tasks, sprints and schedules. The other services work without it.
work:
  enabled: true
  replicas: 1
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 6, cpuPercent: 70}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}
  existingClaim: ""
  env: {}
  secretEnv: {}
  egress: []

# The console, the HTTP API and the MCP server. It keeps no data, so replicas need no PostgreSQL.
gateway:
  enabled: true
  replicas: 1
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 6, cpuPercent: 70}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}
  # Names that it answers to, besides localhost, its Service's and its ingress's; `*` is any text.
  hosts: []
  ingress:
    enabled: false
    host: ""
    className: ""
    # Streams must pass unbuffered and may be long, and the gateway limits a request's size itself.
    # These say so to ingress-nginx; give another controller its own.
    annotations:
      nginx.ingress.kubernetes.io/proxy-body-size: "0"
      nginx.ingress.kubernetes.io/proxy-buffering: "off"
      nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
      nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    tlsSecretName: ""
  env: {}
  secretEnv: {}
  egress: []

# The Matrix bot, which always has one replica.
matrix:
  enabled: false
  homeserver: ""
  accessToken: {name: hive, key: matrix-access-token}
  # HIVE_MATRIX_USERS, as JSON text. In a map, Helm could drop the null that leaves a user out.
  users: ""
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  existingClaim: ""
  env: {}
  secretEnv: {}
  egress: []
