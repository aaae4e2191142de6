PYTHON ?= python3
VENV ?= .venv
LOWEST ?= .venv-lowest
DEVICE ?= cpu
BIN := $(VENV)/bin

.PHONY: demo test test-gpu test-lowest lint bench

demo: $(VENV)/.core
	$(BIN)/paracap demo

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-gpu: $(VENV)/.dev
	@$(BIN)/python -c "import sys, torch; sys.exit(0 if torch.cuda.is_available() else 'torch sees no CUDA device.')"
	$(BIN)/pytest tests/gpu $(ARGS)

test-lowest: $(LOWEST)/.dev
	$(LOWEST)/bin/pytest $(ARGS)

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
	$(BIN)/pip install --quiet $(PIP_ARGS) --editable '.[dev]'
	touch $@ $(VENV)/.core

# pip cannot choose the lowest versions that pyproject.toml allows, and uv can.
$(LOWEST)/.dev: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --upgrade \
		--requirements pyproject.toml --all-extras --editable .
	touch $@
