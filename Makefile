BIN := .venv/bin
UV := .tools/bin/uv
WITH_PROGRAMS := PATH="$(CURDIR)/.tools/programs:$$PATH"
PACKAGES := $(wildcard clients/*/pyproject.toml deploy/*/pyproject.toml services/*/pyproject.toml services/libs/*/pyproject.toml)
CONSOLE_PACKAGES := clients/console/node_modules/.installed
CLIENT_PACKAGES := clients/typescript/node_modules/.installed
WITHOUT_DATA := company coding work gateway console growth growth_wording growth_contradictions

# With it set, each of the many processes that the tests start would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help setup programs run serve test test-integration lint lint-clients format stubs console lock bench soak

help: ## List these tasks
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-17s %s\n", $$1, $$2}' Makefile

setup: .venv/.installed ## Install everything into .venv

.venv/.installed: requirements.lock $(PACKAGES)
	@scripts/setup.sh

# Installing the client also generates its stubs and compiles it. The console links to it.
$(CLIENT_PACKAGES): $(wildcard clients/typescript/*.json clients/typescript/src/*.ts protos/hive/*/v1/*.proto)
	cd clients/typescript && npm ci --no-audit --no-fund
	@touch $@

$(CONSOLE_PACKAGES): $(CLIENT_PACKAGES) clients/console/package.json clients/console/package-lock.json
	cd clients/console && npm ci --no-audit --no-fund --ignore-scripts
	@touch $@

programs: setup ## Install what test-integration needs; needs root, see .ci/install
	.ci/install

run: setup ## Start the local stack and open a chat
	@$(BIN)/hive-local --chat

serve: setup ## Start the local stack alone
	@exec $(BIN)/hive-local

test: setup ## Run the tests that need no outside program
	$(BIN)/pytest -q -n auto -m 'not integration'

# Four workers fill two cores, since many of these tests wait for a lease, a probe or a deadline.
test-integration: setup $(CONSOLE_PACKAGES) ## Run the tests that need outside programs
	$(WITH_PROGRAMS) $(BIN)/pytest -q -n 4 --dist loadgroup -m integration

lint: setup ## Check style, types, imports and protos
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	set -e; for config in $$(grep -l tool.importlinter pyproject.toml $(PACKAGES)); do \
		$(BIN)/lint-imports --no-logo --no-cache $$config; done
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code
	set -e; for api in tests/releases/*/api.binpb; do $(BIN)/buf breaking --against $$api; done

lint-clients: setup $(CONSOLE_PACKAGES) ## Check the TypeScript and Go code; needs Node.js and Go
	cd clients/typescript && npm run lint
	cd clients/console && npm run lint
	cd clients/go && ../../$(BIN)/buf generate && go vet ./... && go mod tidy -diff
	gofmt -d clients/go/example

format: setup ## Format the code and the protos
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/buf format --write

stubs: setup ## Regenerate the Python stubs and docs/reference
	scripts/stubs.sh
	$(BIN)/python scripts/reference.py

console: $(CONSOLE_PACKAGES) ## Rebuild the console that the gateway serves; needs Node.js
	cd clients/console && npm run build

bench: setup ## Measure what needs no data, and with DATA=folder on the public ones; ONLY=memory picks one
	@test -d "$(DATA)" -o "$(DATA)$(filter-out $(WITHOUT_DATA),$(ONLY))" = "" || { echo 'Name the data folder: make bench DATA=folder (see docs/benchmarks.md)' >&2; exit 2; }
	@set -e; for name in $(or $(ONLY),$(WITHOUT_DATA) $(if $(DATA),memory memory_speed tools agent against_release freezes)); do \
		$(WITH_PROGRAMS) $(BIN)/python tests/benchmarks/$$name.py $(if $(DATA),"$(DATA)"); done

soak: setup ## Run ten minutes of mixed load, then go past capacity
	$(BIN)/python tests/benchmarks/soak.py

lock: ## Pin changed dependencies in requirements.lock
	$(UV) pip compile --quiet --universal --python-version 3.12 --no-header --no-annotate \
		--group dev --output-file requirements.lock
	@sed -i.bak 's|^-e file://$(CURDIR)/|-e ./|' requirements.lock && rm requirements.lock.bak
