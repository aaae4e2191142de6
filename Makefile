PYTHON ?= python3
VENV ?= .venv
DEVICE ?= cpu
BIN := $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/.core
	$(BIN)/paracap demo

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

bench: $(VENV)/.core
	$(BIN)/python benchmarks/speed.py --device $(DEVICE) $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.core
