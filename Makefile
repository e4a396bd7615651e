# Each target installs what it needs into .venv, at the versions in the lock file.

PYTHON ?= python3
BIN := .venv/bin
LOCK := requirements-dev.txt
INSTALL := $(BIN)/python -m pip install -qq --constraint $(LOCK)
PENGUINS := examples/penguins.csv

.PHONY: demo test check docs bench lock

demo: .venv/has-package
	$(BIN)/clustergauge compare $(PENGUINS):species $(PENGUINS):kmeans_3
	$(BIN)/clustergauge assess $(PENGUINS) $(PENGUINS):kmeans_3 --scale
	$(BIN)/clustergauge rank '$(PENGUINS):kmeans_*' --truth $(PENGUINS):species
	$(BIN)/clustergauge rank '$(PENGUINS):kmeans_*' --points $(PENGUINS) --scale
	$(BIN)/clustergauge distinct $(PENGUINS) $(PENGUINS):kmeans_5 --scale

test: .venv/has-group-test
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal $(ARGS)

check: .venv/has-group-check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

docs: .venv/has-group-check
	$(BIN)/mkdocs build --strict

bench: .venv/has-group-benchmark
	$(BIN)/python benchmarks/run.py $(ARGS)

# Needs uv. Versions that still fit stay as they are; ARGS=--upgrade moves them.
lock:
	uv pip compile pyproject.toml --all-extras --group test --group check --group benchmark \
		--universal --python-version 3.11 --no-annotate --custom-compile-command "make lock" \
		--quiet --output-file $(LOCK) $(ARGS)

.venv/has-package: pyproject.toml $(LOCK)
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one, as in: make demo PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	@touch $@

# pip reads dependency groups from version 25.1 on.
.venv/has-group-%: .venv/has-package
	$(INSTALL) 'pip>=25.1'
	$(INSTALL) --editable '.[anndata,dask,excel,gpu,networkx,sklearn]' --group $*
	@touch $@
