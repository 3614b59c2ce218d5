.PHONY: test-gpu-offline test-gpu bench-gpu gpu-kernels

$(VENV)/.gpu-offline: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[gpu-offline]"
	touch $@

# It needs g++, but no GPU, driver or CUDA toolkit.
test-gpu-offline: $(VENV)/.gpu-offline
	$(BIN)/python -m pytest -n auto tests/gpu

# The driver's major version of CUDA. Without a driver nothing more is installed, and both targets say why they stop.
CUDA ?= $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA.* Version: *\([0-9]*\).*/\1/p')
# Two builds of CuPy, or of PyTorch, cannot share an environment.
GPU_VENV := $(if $(CUDA),$(VENV)-cuda$(CUDA),$(VENV))

$(VENV)-cuda%/.installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable ".[test,cuda$*]"
	touch $@

test-gpu: $(GPU_VENV)/.installed
	MXSAMPLE_TEST_DEVICE=1 $(GPU_VENV)/bin/python -m pytest -n auto --maxprocesses 8 -rs tests/gpu

# For example: make bench-gpu ARGS="--scale 1 'top-*'"
bench-gpu: $(GPU_VENV)/.installed
	$(if $(CUDA),$(GPU_VENV)/bin/python -m pip install --quiet torch)
	$(GPU_VENV)/bin/python -m benchmarks.gpu $(ARGS)

# It needs no GPU. For example: make gpu-kernels ARGS="softmax '*row*' --dtype float16"
gpu-kernels: $(VENV)/.gpu-offline
	PYTHONPATH=tests $(BIN)/python -m gpu.mock -m tools.gpu_kernels $(ARGS)
