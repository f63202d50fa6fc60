PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all check docs bench

demo: .venv/has-base
	$(BIN)/jgsp demo

# Neighbouring tests share compiled code, and work stealing keeps them on one worker.
# Every core has a worker, so BLAS's own threads would only spin.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

test: .venv/has-test
	$(PYTEST) -m "not slow"

test-all: .venv/has-test
	$(PYTEST)

check: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-dev
	$(BIN)/sphinx-build -q -W docs build/docs

bench: .venv/has-bench
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Each stamp stands for one extra of pyproject.toml, or for none.
.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	touch $@
