.PHONY: test-mxnet

# Compares the deterministic operators and exchanges files with MXNet 1.9.1, which benchmarks/bench.mk installs.
test-mxnet: $(VENV)/.installed $(MXNET_PYTHON)
	MXNET_PYTHON=$(MXNET_PYTHON) $(BIN)/python -m pytest tests/differential
