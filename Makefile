PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo setup test lint benchmark assets

demo: $(VENV)/.has-wsnsim
	$(BIN)/wsnsim run paper-field --out out/demo --force

setup: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[test,lint]"
	@touch $(VENV)/.has-wsnsim $(VENV)/.has-test $(VENV)/.has-lint

test: $(VENV)/.has-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.has-benchmark
	$(BIN)/python benchmarks/update.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/frame.py
	$(BIN)/python benchmarks/animation.py
	$(BIN)/python benchmarks/prediction.py
	$(BIN)/python benchmarks/mapping.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/placement.py
	$(BIN)/python benchmarks/design.py
	$(BIN)/python benchmarks/ns3.py
	$(BIN)/python benchmarks/radio_cost.py
	$(BIN)/python benchmarks/sweep.py

assets: demo
	cp out/demo/convergence.gif out/demo/overview.png out/demo/snapshots.png assets/

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "wsnsim needs Python 3.11 or later; name one, as in: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-wsnsim: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.has-test $(VENV)/.has-lint $(VENV)/.has-benchmark: $(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
