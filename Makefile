# `make demo` and `make test` each set up whatever they need.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test test-tools lint ngspice

demo: $(VENV)/installed ngspice
	$(BIN)/python -m pipeline.run

test: $(VENV)/installed-dev ngspice test-tools
	$(BIN)/python -m pytest -n auto --dist loadfile

test-tools:
	@scripts/install-system.sh ngspice-program
	@scripts/install-system.sh adms chromium firefox-esr || echo "The tests that need those will be skipped."

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

ngspice: $(VENV)/installed
	@$(BIN)/python -m pipeline.spice.library >/dev/null 2>&1 || { \
		scripts/install-system.sh ngspice-library; $(BIN)/python -m pipeline.spice.library; }

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 14) else \
		"Python 3.11 to 3.13 is needed. Name one: make PYTHON=python3.12 $(MAKECMDGOALS)")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/install-system.sh venv
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
