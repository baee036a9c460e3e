# The four services, the gateway and PostgreSQL on one machine, published on loopback.
# docs/kubernetes.md shows the .env file that it needs.
name: hive

x-service: &service
  pull_policy: build
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test:
      - CMD
      - python3
      - -c
      - |
        import os, sys, grpc
        from grpc_health.v1 import health_pb2 as health, health_pb2_grpc
        channel = grpc.insecure_channel("127.0.0.1:" + os.environ["HIVE_PORT"])
        response = health_pb2_grpc.HealthStub(channel).Check(health.HealthCheckRequest(), 3)
        sys.exit(response.status != response.SERVING)
    interval: 10s
    timeout: 10s
    start_period: 60s

x-environment: &environment
  HIVE_AUTH_SECRET: ${HIVE_AUTH_SECRET:?put 32 or more random characters in deploy/.env}
  HIVE_DATABASE_URL: postgresql://hive@postgres/hive
  # Apart from the URL, in which some characters would need escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?put a password in deploy/.env}

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: hive
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP, since the server that the first start runs for a moment listens on a socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hive]
      interval: 2s
      retries: 30

  memory:
    <<: *service
    image: localhost/hive-memory
    build: {context: .., dockerfile: deploy/Dockerfile, args: {SERVICE: memory}}
    environment:
      <<: *environment
      HIVE_PORT: 50052
    ports: ["127.0.0.1:50052:50052"]
    volumes: ["memory:/data"]
    depends_on:
      postgres: {condition: service_healthy}

  tools:
    <<: *service
    image: localhost/hive-tools
    build: {context: .., dockerfile: deploy/Dockerfile, args: {SERVICE: tools}}
    environment:
      <<: *environment
      HIVE_PORT: 50053
      HIVE_MEMORY_ADDRESS: memory:50052
      HIVE_WORK_ADDRESS: work:50054
    ports: ["127.0.0.1:50053:50053"]
    volumes: ["tools:/data"]
    depends_on:
      memory: {condition: service_healthy}

  agent:
    <<: *service
    image: localhost/hive-agent
    build: {context: .., dockerfile: deploy/Dockerfile, args: {SERVICE: agent}}
    environment:
      <<: *environment
      HIVE_PORT: 50051
      HIVE_MEMORY_ADDRESS: memory:50052
      HIVE_TOOLS_ADDRESS: tools:50053
      HIVE_WORK_ADDRESS: work:50054
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      # Passed on only if they are set.
      ANTHROPIC_BASE_URL:
      ANTHROPIC_WORKSPACE_ID:
      HIVE_DAILY_BUDGET_USD:
      HIVE_MODEL_PRICES:
    ports: ["127.0.0.1:50051:50051"]
    depends_on:
      tools: {condition: service_healthy}

  work:
    <<: *service
    image: localhost/hive-work
    build: {context: .., dockerfile: deploy/Dockerfile, args: {SERVICE: work}}
    environment:
      <<: *environment
      HIVE_PORT: 50054
      HIVE_AGENT_ADDRESS: agent:50051
      HIVE_MEMORY_ADDRESS: memory:50052
      HIVE_TOOLS_ADDRESS: tools:50053
    ports: ["127.0.0.1:50054:50054"]
    depends_on:
      agent: {condition: service_healthy}

  gateway:
    <<: *service
    image: localhost/hive-gateway
    build: {context: .., dockerfile: deploy/Dockerfile, args: {SERVICE: gateway}}
    environment:
      HIVE_WEB_PORT: 8420
      HIVE_AGENT_ADDRESS: agent:50051
      HIVE_MEMORY_ADDRESS: memory:50052
      HIVE_TOOLS_ADDRESS: tools:50053
      HIVE_WORK_ADDRESS: work:50054
      HIVE_WEB_HOSTS: gateway${HIVE_WEB_HOSTS:+,$HIVE_WEB_HOSTS}
      HIVE_WEB_ORIGINS:
    # Unless .env names a port, Docker picks a free one: see `docker compose port gateway 8420`.
    ports: ["127.0.0.1:${HIVE_WEB_PORT:-}:8420"]
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - |
          import http.client, os, sys
          connection = http.client.HTTPConnection("127.0.0.1", os.environ["HIVE_WEB_PORT"], 3)
          connection.request("GET", "/healthz")
          sys.exit(connection.getresponse().status != 200)
      interval: 10s
      timeout: 10s
      start_period: 60s
    depends_on:
      work: {condition: service_healthy}

volumes:
  postgres:
  memory:
  tools:
