# MXNet needs an old NumPy, so it gets an environment of its own. Set MXNET_PYTHON to use one that exists.
MXNET_VENV := $(VENV)-mxnet
MXNET_PYTHON ?= $(abspath $(MXNET_VENV))/bin/python
BENCH := MXNET_PYTHON=$(MXNET_PYTHON) $(BIN)/python -m benchmarks

.PHONY: bench bench-report

$(VENV)/.peers: benchmarks/requirements.txt $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --requirement $<
	touch $@

$(abspath $(MXNET_VENV))/bin/python:
	$(PYTHON) -m venv $(MXNET_VENV)
	$@ -m pip install --quiet mxnet==1.9.1 numpy==1.23.5 || { rm -rf $(MXNET_VENV); false; }

# For example: make bench ARGS="--one-core 'counts-*'"
bench: $(VENV)/.peers $(MXNET_PYTHON)
	$(BENCH) $(ARGS)

# Rewrites the tables and the chart of docs/performance.md.
bench-report: $(VENV)/.peers $(MXNET_PYTHON)
	$(BENCH).report
