PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo quick test lint pytest test-all pytest-all gpu-check

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11+ is needed: set PYTHON')"
	@echo "Installing into .venv, which takes a few minutes."
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install -qq --constraint constraints.txt --editable ".[dev]"
	@touch $@

demo: install
	@$(BIN)/sociolect demo

# It installs nothing, so that it uses the PyTorch that a GPU's machine has.
gpu-check:
	$(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON)) -m benchmarks.gpu_check

quick: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 -m "not slow and not long"

# The linters run beside the tests, so that mypy leaves no core idle.
test: install
	@$(MAKE) --no-print-directory --jobs=2 lint pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One worker for each of two cores. Every further one repeats the imports and the cached fits.
pytest: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadgroup -m "not long"

test-all: lint pytest-all

pytest-all: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadgroup
