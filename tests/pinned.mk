.PHONY: pin

pin: $(VENV)/.installed
	$(BIN)/python tests/pinned/calls.py
