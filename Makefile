PYTHON ?= python3
BIN := .venv/bin
FOLDERS := core assets perception sim controllers hw_bridge scenarios runner
# The checkers see the checkout under its installed name through this link.
CHECK_ROOT := .venv/check

.PHONY: install demo lint test test-all

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	mkdir -p $(CHECK_ROOT)
	ln -sfn ../.. $(CHECK_ROOT)/twinyard
	touch $@

demo: install
	$(BIN)/twinyard run refuel

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd $(CHECK_ROOT) && ../bin/mypy --config-file twinyard/pyproject.toml $(FOLDERS:%=-p twinyard.%)
	cd $(CHECK_ROOT) && ../bin/lint-imports --config twinyard/pyproject.toml

test: lint
	$(BIN)/pytest -n 2 -m 'not slow'

test-all: test
	$(BIN)/pytest -m slow
