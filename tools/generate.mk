.PHONY: generate

generate: $(VENV)/.installed
	$(BIN)/python -m tools.generate
