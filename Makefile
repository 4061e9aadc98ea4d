# Downloads and Python's packages live outside the checkout. See docs/development/testing.md.
export SKEP_CACHE ?= $(HOME)/.cache/skep
ENGINES := tests/engines
VENV := $(SKEP_CACHE)/venv-$(firstword $(shell cat .python-version $(ENGINES)/requirements.txt | cksum))

.PHONY: run test test-all bench bench-use lint fmt

run:
	cargo run --locked --release -- serve

test:
	cargo test --locked

# Pass options to pytest like this: make test-all ARGS='-k paimon -x'
test-all: $(VENV)/.complete
	cd $(ENGINES) && $(VENV)/bin/pytest $(ARGS)

# Pass options to the benchmark like this: make bench ARGS='--run 1ms --only get_table', or ARGS=--isolation
bench: $(VENV)/.complete
	$(VENV)/bin/python $(ENGINES)/benchmark.py $(ARGS)

# Engines' DDL, commands and pages. Pass options like this: make bench-use ARGS='--small --only sql pages'
bench-use: $(VENV)/.complete
	PYTHONPATH=$(ENGINES) $(VENV)/bin/python -m benchmarks $(ARGS)

lint: $(VENV)/.complete
	cargo fmt --check
	$(VENV)/bin/python tests/lint/import_cycles.py
	cargo clippy --locked --all-targets -- --deny warnings
	RUSTDOCFLAGS='--deny warnings' cargo doc --locked --no-deps --document-private-items
	$(VENV)/bin/ruff format --check $(ENGINES)
	$(VENV)/bin/ruff check $(ENGINES)
	$(VENV)/bin/ruff check --config $(ENGINES)/pyproject.toml fuzz tests/lint
	$(VENV)/bin/ruff format --check --config $(ENGINES)/pyproject.toml tests/lint

fmt: $(VENV)/.complete
	cargo fmt
	$(VENV)/bin/ruff check --quiet --fix-only $(ENGINES)
	$(VENV)/bin/ruff format $(ENGINES)
	$(VENV)/bin/ruff format --config $(ENGINES)/pyproject.toml tests/lint

$(VENV)/.complete:
	python$(shell cat .python-version) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $(ENGINES)/requirements.txt
	touch $@
