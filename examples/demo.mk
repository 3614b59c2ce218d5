TEXT ?= README.md

.PHONY: demo

# For example: make demo TEXT=novel.txt
demo: $(VENV)/.installed
	$(BIN)/python examples/demo.py "$(TEXT)"
