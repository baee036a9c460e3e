#!/usr/bin/env bash
# Usage: stubs.sh [SERVICE...]
# Writes the Python stubs, and the descriptor sets from which reflection serves the comments.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/.venv/bin:$PATH"
out=clients/python/src
[ $# -gt 0 ] || set -- memory tools agent work

mkdir -p "$out/hive/options/v1"
touch "$out/hive/options/__init__.py" "$out/hive/options/v1/__init__.py"
python -m grpc_tools.protoc -I protos --python_out="$out" --mypy_out="quiet:$out" \
    protos/hive/options/v1/options.proto

for service in "$@"; do
    package=hive/$service/v1
    mkdir -p "$out/$package"
    touch "$out/hive/$service/__init__.py" "$out/$package/__init__.py"
    python -m grpc_tools.protoc -I protos \
        --python_out="$out" --grpc_python_out="$out" \
        --mypy_out="quiet:$out" --mypy_grpc_out="quiet:$out" \
        --descriptor_set_out="$out/$package/descriptors.binpb" \
        --include_source_info --include_imports \
        protos/"$package"/*.proto
done
