PYTHON ?= python3
BIN = .venv/bin

.PHONY: run embed test lint
# The release that the tests run on. For another: make embed TORCH=torch
TORCH ?= torch==2.13.0

run: .venv/.run
	$(BIN)/shiftlab $(ARGS)

embed: .venv/.embed

test: .venv/.dev .venv/.embed
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Debian's Python lacks ensurepip unless python3-venv is installed; its own pip can stand in.
$(BIN)/pip:
	$(PYTHON) -m venv .venv || { $(PYTHON) -m venv --without-pip .venv && $(PYTHON) -m pip --python $(BIN)/python install pip; }

.venv/.run: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check -e .
	touch $@

.venv/.dev: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check -e '.[dev]'
	touch $@ .venv/.run

.venv/.embed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check '$(TORCH)' -e '.[embed]'
	touch $@
