PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test test-slow lint coverage bench lock

serve: .venv/run-time
	$(BIN)/plainfit serve $(ARGS)

test: .venv/development
	$(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

test-slow: .venv/development
	$(BIN)/pytest -m slow $(ARGS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/run-time: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode -r requirements.lock -e .
	touch $@

.venv/development: requirements-dev.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode -r requirements-dev.lock -e .
	touch $@

COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

lock: | $(BIN)/uv
	$(COMPILE) pyproject.toml --extra cluster --group dev -o requirements-dev.lock
	$(COMPILE) pyproject.toml -c requirements-dev.lock -o requirements.lock
