PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := .venv-lowest
PYTEST := pytest --numprocesses auto --maxprocesses 4 --dist worksteal
# The test processes fill the cores, so more threads in each would only slow them.
test test-quick: export OMP_NUM_THREADS = 1

.PHONY: demo setup setup-lowest test test-quick lint manual reference benchmark assets

demo: $(VENV)/.has-wsnsim
	$(BIN)/wsnsim run paper-field --out out/demo --force

setup: pyproject.toml node_modules/.package-lock.json | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(VENV) --editable ".[docs,lint,test]"
	@touch $(VENV)/.has-wsnsim $(VENV)/.has-docs $(VENV)/.has-lint $(VENV)/.has-test

test: $(VENV)/.has-test
	$(BIN)/$(PYTEST) $(TESTS)

test-quick: $(VENV)/.has-test
	$(BIN)/$(PYTEST) -m "not slow" $(TESTS)

lint: $(VENV)/.has-lint node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/eslint --max-warnings 0 .

manual: $(VENV)/.has-docs
	$(BIN)/mkdocs build

benchmark: $(VENV)/.has-benchmark
	$(BIN)/python benchmarks/update.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/command.py
	$(BIN)/python benchmarks/frame.py
	$(BIN)/python benchmarks/month.py
	$(BIN)/python benchmarks/running_time.py
	$(BIN)/python benchmarks/animation.py
	$(BIN)/python benchmarks/prediction.py
	$(BIN)/python benchmarks/mapping.py
	$(BIN)/python benchmarks/heldout.py
	$(BIN)/python benchmarks/filtering.py
	$(BIN)/python benchmarks/trust.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/sleepy.py
	$(BIN)/python benchmarks/placement.py
	$(BIN)/python benchmarks/design.py
	$(BIN)/python benchmarks/network.py
	$(BIN)/python benchmarks/detection.py
	$(BIN)/python benchmarks/ns3.py
	$(BIN)/python benchmarks/lorawan.py
	$(BIN)/python benchmarks/sixtisch.py
	$(BIN)/python benchmarks/tsch.py
	$(BIN)/python benchmarks/radio_cost.py
	$(BIN)/python benchmarks/survey.py
	$(BIN)/python benchmarks/sweep.py
	$(BIN)/python benchmarks/app.py

reference: $(VENV)/.has-wsnsim
	$(BIN)/python docs/tools/reference.py

assets: $(VENV)/.has-test
	$(BIN)/python docs/tools/pictures.py
	$(BIN)/python benchmarks/detection.py assets/detection.png
	$(BIN)/python benchmarks/app.py assets/app.png

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "wsnsim needs Python 3.11 or later; name one, as in: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-wsnsim: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(addprefix $(VENV)/.has-,benchmark docs lint test): $(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@

# Each ">=" of pyproject.toml becomes "==", so a bound that has no wheel or clashes is an error.
setup-lowest: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	grep -oE '[[:alnum:]_.-]+>=[0-9.]+' $< | sed 's/>=/==/' > $(LOWEST)/bounds.txt
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) \
		--only-binary :all: --no-binary wsnsim \
		--constraints $(LOWEST)/bounds.txt --build-constraints $(LOWEST)/bounds.txt \
		--editable ".[benchmark,cluster,geo,test]"
	@touch $(LOWEST)/.has-test

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
