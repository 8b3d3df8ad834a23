PYTHON ?= python3
BIN := .venv/bin

ifdef ROS_DISTRO
# Use the sourced ROS, and hold NumPy at the release that it was built against.
VENV_OPTIONS := --system-site-packages
WITH_ROS := -e . "numpy==$(shell $(PYTHON) -c 'import numpy; print(numpy.__version__)')"
else
WITH_ROS := -e ".[demo]"
endif

.PHONY: setup demo test lint

setup: .venv/.runs

demo: .venv/.runs
	$(BIN)/confseg demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.tests
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/lint-imports
	$(BIN)/mypy

.venv/.runs: setup.py
	$(PYTHON) -m venv $(VENV_OPTIONS) .venv
	touch .venv/COLCON_IGNORE
	$(BIN)/pip install --quiet $(WITH_ROS)
	touch $@

.venv/.tests: .venv/.runs
	$(BIN)/pip install --quiet $(WITH_ROS) -e ".[dev]"
	touch $@
