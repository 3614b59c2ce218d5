PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: test lint

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@

test: lint
	$(BIN)/python -m pytest -n auto

# mypy cannot follow the mapping of five folders onto one package, so it gets a tree of links laid out as installed.
lint: $(VENV)/.installed
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	rm -rf build/typed && mkdir -p build/typed/mxsample
	ln -s $(abspath $(wildcard api/*) engine ops ndarray symbol) build/typed/mxsample
	cd build/typed && $(abspath $(BIN))/python -m mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache mxsample

include $(wildcard benchmarks/*.mk examples/*.mk tests/*.mk tools/*.mk)
