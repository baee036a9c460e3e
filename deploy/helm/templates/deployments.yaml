{{- range $part := include "hive.parts" . | fromYaml }}
{{- $it := list $ $part }}
{{- $v := $.Values }}
{{- $tls := and $v.tls.secretName (or $part.port $v.tls.caKey) }}
{{- $sources := dig "sourceSecretName" "" $part.values }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hive.metadata" $it | nindent 2 }}
  {{- with $part.storage }}
  annotations:
    hive/storage: {{ . }}
  {{- end }}
spec:
  {{- if not (dig "autoscaling" "enabled" false $part.values) }}
  replicas: {{ dig "replicas" 1 $part.values }}
  {{- end }}
  {{- $rolls := and (or $part.postgresql (not $part.storage)) (or (not $part.workspace) (eq $part.values.workspace.accessMode "ReadWriteMany")) }}
  {{- if $rolls }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- if $part.grpc }}
  # Cluster DNS caches for up to 30 seconds. Callers must learn of a new pod before an old one goes.
  minReadySeconds: 30
  {{- end }}
  {{- else }}
  # The old pod must let go of its volume first.
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels:
      {{- include "hive.selector" $it | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "hive.selector" $it | fromYaml) $v.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- $scrape := ternary (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9090") (dict) (not (not $part.port)) }}
        {{- mergeOverwrite $scrape $v.podAnnotations | toYaml | nindent 8 }}
    spec:
      # Service links would set variables such as HIVE_PORT=tcp://..., which is one of our settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      {{- $grace := concat (pluck "HIVE_SHUTDOWN_GRACE_SECONDS" $part.values.env $v.env) (list 10) | first }}
      # A service may spend its grace time twice: on its own work, and then on open calls.
      terminationGracePeriodSeconds: {{ add 20 (mul 2 (float64 $grace | ceil)) }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        fsGroupChangePolicy: OnRootMismatch
        {{- with $v.podSecurityContext }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $v.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $v $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- if $part.many }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "hive.selector" $it | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: {{ $part.id }}
          image: "{{ trimSuffix "/" $v.image.registry }}/hive-{{ $part.id }}:{{ $v.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $v.image.pullPolicy }}
          env:
            {{- include "hive.env" $it | trim | nindent 12 }}
          resources: {{ toJson $part.values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- if $part.port }}
          {{- /* `liveness` ignores the database, whose outage a restart would not mend. */}}
          {{- /* The kubelet's gRPC probes don't speak TLS, and take no port name. */}}
          {{- $health := $v.tls.secretName | empty | ternary $part.port 50050 }}
          {{- $ready := printf "grpc: {port: %v}" $health }}
          {{- $alive := printf "grpc: {port: %v, service: liveness}" $health }}
          {{- if not $part.grpc }}
          {{- $ready = printf "httpGet: {path: /healthz, port: %v, scheme: %s}" $part.port (upper $part.protocol) }}
          {{- $alive = $ready }}
          {{- end }}
          ports:
            - {name: {{ $part.protocol }}, containerPort: {{ $part.port }}}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            {{ $alive }}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            {{ $ready }}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            {{ $alive }}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          {{- end }}
          {{- if $rolls }}
          lifecycle:
            # Serves on while proxies learn that the pod is going.
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          volumeMounts:
            {{- if $part.storage }}
            - {name: data, mountPath: /data}
            {{- end }}
            - {name: tmp, mountPath: /tmp}
            {{- if $tls }}
            - {name: tls, mountPath: /etc/hive/tls, readOnly: true}
            {{- end }}
            {{- if $sources }}
            - {name: sources, mountPath: /etc/hive/sources, readOnly: true}
            {{- end }}
            {{- if $part.workspace }}
            - {name: workspace, mountPath: /workspace}
            {{- end }}
      volumes:
        {{- if $part.storage }}
        - name: data
          {{- if $part.claim }}
          persistentVolumeClaim: {claimName: {{ quote $part.claim }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- end }}
        - name: tmp
          emptyDir: {}
        {{- if $tls }}
        - name: tls
          secret:
            secretName: {{ quote $v.tls.secretName }}
            {{- if not $part.port }}
            # The bot gets the roots, and not the private key.
            items: [{key: {{ quote $v.tls.caKey }}, path: {{ quote $v.tls.caKey }}}]
            {{- end }}
        {{- end }}
        {{- if $sources }}
        - name: sources
          secret: {secretName: {{ quote $sources }}}
        {{- end }}
        {{- if $part.workspace }}
        - name: workspace
          persistentVolumeClaim: {claimName: {{ quote $part.workspace }}}
        {{- end }}
{{- end }}
