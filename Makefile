BIN := .venv/bin
UV := .tools/bin/uv
WITH_PROGRAMS := PATH="$(CURDIR)/.tools/programs:$$PATH"
PACKAGES := $(wildcard clients/*/pyproject.toml deploy/*/pyproject.toml services/*/pyproject.toml services/libs/*/pyproject.toml)

# With it set, each of the many processes that the tests start would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help setup run serve test test-integration lint lint-clients format stubs lock bench soak

help: ## List these tasks
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-17s %s\n", $$1, $$2}' Makefile

setup: .venv/.installed ## Install everything into .venv

.venv/.installed: requirements.lock $(PACKAGES)
	@scripts/setup.sh

run: setup ## Start the local stack and open a chat
	@$(BIN)/hive-local --chat

serve: setup ## Start the local stack alone
	@exec $(BIN)/hive-local

test: setup ## Run the tests that need no outside program
	$(BIN)/pytest -q -n auto -m 'not integration'

test-integration: setup ## Run the tests that need the programs that .ci/install installs
	$(WITH_PROGRAMS) $(BIN)/pytest -q -n 2 --dist loadgroup -m integration

lint: setup ## Check style, types, imports and protos
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	set -e; for config in $$(grep -l tool.importlinter pyproject.toml $(PACKAGES)); do \
		$(BIN)/lint-imports --no-logo --no-cache $$config; done
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code
	set -e; for api in tests/releases/*/api.binpb; do $(BIN)/buf breaking --against $$api; done

lint-clients: setup ## Check the TypeScript and Go code; needs Node.js and Go
	cd clients/typescript && npm ci --no-audit --no-fund && npm run lint
	cd clients/go && ../../$(BIN)/buf generate && go vet ./... && go mod tidy -diff
	gofmt -d clients/go/example

format: setup ## Format the code and the protos
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/buf format --write

stubs: setup ## Regenerate the Python stubs and docs/reference
	scripts/stubs.sh
	$(BIN)/python scripts/reference.py

bench: setup ## Measure what needs no data, and with DATA=folder on the public ones; ONLY=memory picks one
	@test -d "$(DATA)" -o "$(DATA)$(filter-out company coding work,$(ONLY))" = "" || { echo 'Name the data folder: make bench DATA=folder (see docs/benchmarks.md)' >&2; exit 2; }
	@set -e; for name in $(or $(ONLY),company coding work $(if $(DATA),memory memory_speed tools agent against_release freezes)); do \
		$(WITH_PROGRAMS) $(BIN)/python tests/benchmarks/$$name.py $(if $(DATA),"$(DATA)"); done

soak: setup ## Run ten minutes of mixed load, then go past capacity
	$(BIN)/python tests/benchmarks/soak.py

lock: ## Pin changed dependencies in requirements.lock
	$(UV) pip compile --quiet --universal --python-version 3.12 --no-header --no-annotate \
		--group dev --output-file requirements.lock
	@sed -i.bak 's|^-e file://$(CURDIR)/|-e ./|' requirements.lock && rm requirements.lock.bak
