PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: test test-baseline lint

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@

test: lint
	$(BIN)/python -m pytest -n auto

# The same, with kernels for the plainest x86-64, which has no AVX, FMA or F16C.
test-baseline:
	NUMBA_CPU_NAME=x86-64 NUMBA_CPU_FEATURES= $(MAKE) test

lint: $(VENV)/.installed
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy

include $(wildcard benchmarks/*.mk examples/*.mk tests/*.mk tools/*.mk)
