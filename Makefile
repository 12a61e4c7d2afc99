PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PORT ?= 8080

# The example gets a home of its own, so that it never mixes with a real catalog.
KGLAKE_HOME ?= $(if $(LAKE),.kglake,example/.kglake)
export KGLAKE_HOME LAKE TAGS

# The tests start hundreds of processes, and without a bytecode cache each compiles everything that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint bench docs

# One check of the example is meant to fail. Topics need a model from Hugging Face, and all else works without it.
run: $(VENV)/.installed-example
ifdef LAKE
	$(BIN)/kglake ingest "$$LAKE" $(if $(TAGS),--tags "$$TAGS")
else
	test -e example/kglake.yaml || $(BIN)/kglake example
	$(BIN)/kglake apply example/kglake.yaml
	$(BIN)/kglake contract check || true
endif
	$(BIN)/kglake browse >/dev/null 2>&1 || $(BIN)/kglake organize || true
	$(BIN)/kglake serve --port $(PORT)

# By default xdist runs the files with the fewest tests last, and those are among the slowest.
test: $(VENV)/.installed-dev $(VENV)/dbt/.installed
	$(BIN)/pytest -n logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.installed-bench
	status=0; for script in benchmarks/[a-z]*.py; do $(BIN)/python $$script || status=1; done; exit $$status

docs: $(VENV)/.installed-dev
	$(BIN)/python -m tests.reference

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "kglake needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv $(VENV)

# uv is far quicker than pip, but does not read pip's settings, such as a mirror's address.
$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet uv && $(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[$*]' \
		|| $(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

# dbt would downgrade protobuf and other libraries, so it gets an environment of its own. From 1.12 on, it downloads a
# program while it installs.
DBT := 'dbt-core<1.12' dbt-duckdb
$(VENV)/dbt/.installed: | $(VENV)/.installed-dev
	$(BIN)/python -m venv $(@D)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D)/bin/python $(DBT) || $(@D)/bin/pip install --quiet $(DBT)
	touch $@
