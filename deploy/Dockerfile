# One image for each SERVICE: memory, tools, agent, work, gateway, matrix, or local (all but matrix).
# From the repository's root:
#   docker build -f deploy/Dockerfile --build-arg SERVICE=memory -t localhost/hive-memory:0.2.0 .

# Any Debian or Ubuntu image whose python3 is 3.12, with venv and pip.
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir --quiet uv==0.13.15
ENV PATH=/opt/hive/bin:/opt/uv/bin:$PATH UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY . .
ARG SERVICE
# Hive's own packages come from this source, and all others at the versions in requirements.lock.
# They are compiled now, as a read-only root would have them compiled again at every start.
RUN set -eu; \
    case "${SERVICE:-}" in \
        memory | tools | agent | work | gateway) package=services/$SERVICE ;; \
        matrix) package=clients/matrix ;; \
        local) package=deploy/local ;; \
        *) echo "give --build-arg SERVICE=memory, tools, agent, work, gateway, matrix or local" >&2; exit 1 ;; \
    esac; \
    grep -v '^-e ' requirements.lock >/tmp/pins.txt; \
    uv venv --quiet --python python3 /opt/hive; \
    uv pip install --quiet --python /opt/hive --no-editable --compile-bytecode \
        --constraints /tmp/pins.txt "./$package"; \
    ln -s "hive-$SERVICE" /opt/hive/bin/hive-service
# The name of an embedding model to bake in, for a cluster that can't download one.
ARG EMBEDDER=""
RUN if [ -n "$EMBEDDER" ] && [ -x /opt/hive/bin/hive-fetch-model ]; then \
        HIVE_EMBEDDER="$EMBEDDER" HIVE_MODEL_DIR=/opt/hive/models hive-fetch-model \
        && chmod -R a+rX /opt/hive/models; \
    fi

FROM ${BASE}
ARG SERVICE
RUN set -eu; \
    if [ "$SERVICE" = tools ] || [ "$SERVICE" = local ]; then \
        apt-get update -qq; \
        apt-get install -qq --no-install-recommends bubblewrap ca-certificates git; \
        rm -rf /var/lib/apt/lists/* /var/cache/apt/*; \
    fi; \
    useradd --uid 10001 --user-group --home-dir /data --no-log-init hive; \
    install -d -o hive -g hive /data
COPY --from=build /opt/hive /opt/hive
ARG EMBEDDER=""
# An empty setting counts as unset, so a model that isn't baked in is downloaded under HOME.
ENV PATH=/opt/hive/bin:$PATH \
    HOME=/data \
    HIVE_DATA_DIR=/data \
    HIVE_MATRIX_DATA_DIR=/data \
    HIVE_HOST=0.0.0.0 \
    HIVE_EMBEDDER=$EMBEDDER \
    HIVE_MODEL_DIR=${EMBEDDER:+/opt/hive/models}
# A number, so that Kubernetes can tell that it isn't root.
USER 10001:10001
WORKDIR /data
CMD ["hive-service"]
