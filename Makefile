PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
FOLDERS := core assets perception sim controllers hw_bridge scenarios runner
# The checkers see the checkout under its installed name through this link.
CHECK_ROOT := .venv/check

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: gui-test-tools install demo lint test test-all results bench

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	@# PyBullet is compiled. Only a build that sees NumPy returns its pictures as arrays, quickly.
	$(BIN)/pip install --quiet numpy setuptools
	$(BIN)/pip install --quiet --no-build-isolation pybullet
	$(BIN)/python -c 'import pybullet; exit(not pybullet.isNumpyEnabled())' 2>/dev/null || \
		$(BIN)/pip install --quiet --force-reinstall --no-cache-dir --no-build-isolation pybullet
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q $(FOLDERS)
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

# The GUI's tests skip without these, except in CI.
gui-test-tools:
	command -v chromium && command -v Xvfb && command -v xdotool || { \
		$(SUDO) apt-get update -qq && \
		$(SUDO) apt-get install -qq -y chromium xvfb xdotool libgl1 libgl1-mesa-dri; }

test: lint $(if $(filter true,$(CI)),gui-test-tools)
	$(BIN)/pytest -n 2 -m 'not slow'
	$(BIN)/twinyard regress refuel connect payload bricks/one dock homing

# An independent client for the AR.Drone's emulator.
.venv/npm:
	npm install --silent --prefix $@ ar-drone@0.3.3

test-all: test .venv/npm
	NODE_PATH=$(abspath .venv/npm/node_modules) $(BIN)/pytest -m slow
	$(BIN)/twinyard regress

results: install
	$(BIN)/python benchmarks/results.py

# The peers. PyFlyt pins NumPy 1, but runs on 2. MuJoCo also needs Mesa's EGL.
.venv/installed-bench: .venv/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/pip install --quiet --no-deps PyFlyt pettingzoo pyyaml
	touch $@

bench: .venv/installed-bench
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/flight.py
	$(BIN)/python benchmarks/camera.py
