PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tests start many processes, which should not each compile what they import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs bench package-check

demo: $(VENV)/.has-base
	$(BIN)/classwise report examples/data/imbalanced.csv

# Tests of Dask, Spark, PyTorch, notebooks and the browser also need the "integration" extra.
test: $(VENV)/.has-test
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.has-lint $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the manual in site/. A broken link or anchor fails it.
docs: $(VENV)/.has-docs
	$(BIN)/mkdocs build --strict

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.jobs
	$(BIN)/python -m benchmarks.calibration
	$(BIN)/python -m benchmarks.operating_points
	$(BIN)/python -m benchmarks.extraction
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.sklearn_layer
	$(BIN)/python -m benchmarks.sklearn_layer --classes 1000
	$(BIN)/python -m benchmarks.tuning --trials 0
	$(BIN)/python -m benchmarks.runs --table memory
	$(BIN)/python -m benchmarks.multilabel --only memory
	$(BIN)/python -m benchmarks.memory --cases labels scores compare-held --formats csv parquet

package-check:
	PYTHON=$(PYTHON) .ci/check-package

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# Compiling all of PyTorch and Spark ahead would take minutes, and little of it is ever imported.
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable '.[$*]'
	touch $@
