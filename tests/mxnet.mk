.PHONY: test-mxnet

# Compares every deterministic operator with MXNet 1.9.1, in the environment that benchmarks/bench.mk makes for it.
test-mxnet: $(VENV)/.installed $(MXNET_PYTHON)
	MXNET_PYTHON=$(MXNET_PYTHON) $(BIN)/python -m pytest tests/differential
