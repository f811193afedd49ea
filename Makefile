PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: install demo test test-newest lint

install: .venv/product

demo: .venv/product
	$(BIN)/auricle demo

test: .venv/development
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# What a newcomer gets: a wheel, with no constraints. The demo goes first, as the extras add some.
test-newest:
	$(PYTHON) -m venv --clear build/newest
	build/newest/bin/pip install --quiet .
	build/newest/bin/auricle demo --out build/newest/demo
	build/newest/bin/pip install --quiet '.[dev,peers]'
	build/newest/bin/pytest tests/docs

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/development: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,peers]'
	touch $@
