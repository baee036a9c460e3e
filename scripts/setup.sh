#!/usr/bin/env bash
# Finds Python 3.12 and uv, then installs requirements.lock into .venv.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ ! -x .tools/bin/uv ]; then
    mkdir -p .tools/bin
    if uv=$(command -v uv); then
        ln -sf "$uv" .tools/bin/uv
    else
        echo "Installing uv into .tools" >&2
        python3 -m venv .tools/uv || {
            echo "Hive needs uv (https://docs.astral.sh/uv/) or a python3 with the venv module." >&2
            exit 1
        }
        .tools/uv/bin/pip install --quiet --quiet --disable-pip-version-check uv==0.13.15
        ln -sf ../uv/bin/uv .tools/bin/uv
    fi
fi

# Each candidate is run, since a pyenv shim can exist and still fail. With none, uv downloads one.
find_python() {
    candidates=(python3.12 python3)
    if pyenv_root=$(pyenv root 2>/dev/null); then
        candidates+=("$pyenv_root"/versions/3.12*/bin/python)
    fi
    for candidate in "${candidates[@]}"; do
        "$candidate" -c 'import sys; assert sys.version_info[:2] == (3, 12); print(sys.executable)' \
            2>/dev/null && return
    done
    echo 3.12
}

[ -x .venv/bin/python ] || .tools/bin/uv venv --quiet --clear --python "$(find_python)" .venv
echo "Installing Hive into .venv" >&2
.tools/bin/uv pip install --quiet --python .venv --no-deps --requirements requirements.lock
touch .venv/.installed
