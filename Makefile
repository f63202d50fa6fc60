PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check docs bench

demo: .venv/has-base
	$(BIN)/jgsp demo

test: .venv/has-test
	$(BIN)/pytest -n auto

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
