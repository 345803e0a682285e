PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint benchmarks pages

demo: $(VENV)/.product
	$(BIN)/intrinsic-sym derive exponential
	$(BIN)/intrinsic-sym estimate exponential docs/data/aircondit.csv --column hours

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.dev
	$(BIN)/python -m benchmarks

pages: $(VENV)/.dev
	$(BIN)/python scripts/api_page.py
	$(BIN)/python scripts/catalogue_page.py
	$(BIN)/python scripts/run_notebooks.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
