PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCHMARKS := itemsets rules sequences shapes verbs files startup

.PHONY: demo test lint bench pins

demo: $(VENV)/run
	$(BIN)/patternmill rules examples/orders.csv --basket order_id --item product --min-support 2% --min-confidence 0.6

# Every test; then those that run in one process again, with the kernels' bounds checks on.
test: $(VENV)/test
	$(BIN)/pytest -n 2 --dist loadgroup
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n 2 -m "not (spark or hadoop or mongodb or browser or process)"

lint: $(VENV)/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/bench
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

# Any one benchmark, as in: make bench-itemsets CASES="chess retail"
bench-%: $(VENV)/bench
	$(BIN)/python -m benchmarks.$* $(CASES)

# Move every pin to the newest version that pyproject.toml allows.
pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group test --group bench pyproject.toml -o constraints.txt

# Each of these files marks an environment that holds what its targets need.
$(VENV)/run: PACKAGES = -e .
$(VENV)/test: PACKAGES = -e '.[connect,hadoop,mongodb,pandas,polars,spark]' --group test
$(VENV)/bench: PACKAGES = -e '.[connect,hadoop,mongodb,pandas,polars,spark]' --group bench
$(VENV)/run $(VENV)/test $(VENV)/bench: $(BIN)/uv pyproject.toml constraints.txt
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints constraints.txt $(PACKAGES)
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv==0.14.0
