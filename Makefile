PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SERVERS ?= .servers
# The warehouse drivers that `make requirements` pins, such as EXTRAS=postgresql,duckdb.
PROJECT := .$(if $(EXTRAS),[$(EXTRAS)])
# The pins must leave room for any extra. Databricks' connector refuses a later dateutil.
FITS_EVERY_EXTRA := 'python-dateutil<3'

.PHONY: demo test lint test-processes test-trino test-postgres test-mysql test-duckdb \
	test-litestream test-install soak bench mutate picture reference requirements

demo: $(VENV)/installed
	@$(BIN)/duebell demo

test: $(VENV)/installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 3 --dist worksteal

test-processes: $(VENV)/installed-dev
	$(BIN)/pytest -q -n 3 --dist loadfile -m processes

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/installed-dev
	$(BIN)/python -m tests.project.reference

test-trino: $(VENV)/installed-dev $(SERVERS)/trino/installed
	TRINO_HOME=$(abspath $(SERVERS)/trino) $(BIN)/pytest -q -m trino

test-postgres: $(VENV)/installed-dev $(SERVERS)/postgres/installed
	POSTGRES_HOME=$(abspath $(SERVERS)/postgres) $(BIN)/pytest -q -m postgres

test-mysql: $(VENV)/installed-dev $(SERVERS)/mysql/installed
	MYSQL_SERVER_HOME=$(abspath $(SERVERS)/mysql) $(BIN)/pytest -q -m mysql

test-duckdb: $(VENV)/installed-dev
	$(BIN)/pytest -q -m duckdb

test-litestream: $(VENV)/installed-dev $(SERVERS)/litestream/installed
	LITESTREAM_HOME=$(abspath $(SERVERS)/litestream) $(BIN)/pytest -q -m litestream

test-install: $(VENV)/installed-dev
	$(BIN)/pytest -q -m install

soak: $(VENV)/installed-dev
	$(BIN)/python -m tests.promise.soak $(ARGS)

bench: $(VENV)/installed-dev $(VENV)/pandas
	$(BIN)/python -m tests.bench $(ARGS)

mutate: $(VENV)/installed-dev
	$(BIN)/python -m tests.mutation

picture: $(VENV)/installed-dev
	$(BIN)/python -m tests.picture docs/messages.png

requirements:
	rm -rf $(VENV)/pinning && $(PYTHON) -m venv $(VENV)/pinning
	$(VENV)/pinning/bin/pip install -q '$(PROJECT)' $(FITS_EVERY_EXTRA)
	$(VENV)/pinning/bin/pip list --format freeze \
		--exclude duebell --exclude pip --exclude setuptools > requirements.txt
	echo '$(PROJECT)' >> requirements.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@ $(VENV)/installed

# Apart from the rest, because sqlite-utils would load it in every process.
$(VENV)/pandas: | $(BIN)/python
	$(BIN)/pip install -q --target $@ pandas

$(SERVERS)/trino/installed:
	micromamba create -y -q -p $(abspath $(@D)) -c conda-forge trino-server=434
	@touch $@

$(SERVERS)/postgres/installed:
	micromamba create -y -q -p $(abspath $(@D)) -c conda-forge postgresql
	@touch $@

$(SERVERS)/mysql/installed:
	micromamba create -y -q -p $(abspath $(@D)) -c conda-forge mysql-server
	@touch $@

$(SERVERS)/litestream/installed:
	micromamba create -y -q -p $(abspath $(@D)) -c conda-forge 'litestream>=0.5'
	@touch $@
