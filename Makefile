PYTHON ?= python3
BIN := .venv/bin
PEERS := benchmarks/.envs
unexport PYTHONDONTWRITEBYTECODE # Tests start hundreds of processes.

.PHONY: serve test test-slow test-exhaustive lint coverage bench lock

serve: .venv/run-time
	$(BIN)/plainfit serve $(ARGS)

test: .venv/development
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

test-slow: .venv/development $(PEERS)/mlflow $(PEERS)/mlserver $(PEERS)/oldest-onnxruntime
	$(BIN)/pytest -n 2 --dist loadfile -m 'slow and not exhaustive' $(ARGS)

test-exhaustive: .venv/development
	$(BIN)/pytest -m exhaustive $(ARGS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

coverage: .venv/development
	$(MAKE) test ARGS="--cov --cov-report=term:skip-covered"

bench: .venv/development $(addprefix $(PEERS)/,scikit-learn mlflow mlserver bentoml onnx tables forecasting)
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/run-time: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode -r requirements.lock -e .
	touch $@

.venv/development: requirements-dev.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode -r requirements-dev.lock -e .
	$(BIN)/python -m plainfit_models.warming
	touch $@

$(PEERS)/oldest-onnxruntime: | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --target $@ --no-deps 'onnxruntime==1.23.*'

$(PEERS)/%: | $(BIN)/uv
	$(BIN)/uv venv --quiet --python .venv $@
	$(BIN)/uv pip install --quiet --python $@ --compile-bytecode --group peer-$* || (rm -r $@; false)

COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

lock: | $(BIN)/uv
	$(COMPILE) pyproject.toml --extra cluster --extra text --group dev -o requirements-dev.lock
	$(COMPILE) pyproject.toml --extra text -c requirements-dev.lock -o requirements.lock
