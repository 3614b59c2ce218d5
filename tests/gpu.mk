.PHONY: test-gpu-offline test-gpu bench-gpu

$(VENV)/.gpu-offline: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[gpu-offline]"
	touch $@

# It needs g++, but no GPU, driver or CUDA toolkit.
test-gpu-offline: $(VENV)/.gpu-offline
	$(BIN)/python -m pytest -n auto tests/gpu
