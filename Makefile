PYTHON ?= python3
BIN := .venv/bin

.PHONY: help demo test lint format benchmark lock

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

.venv/.installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: .venv/.installed ## Start the dashboard on a simulated cohort
	$(BIN)/marrowmap serve --demo

test: .venv/.installed ## Run the tests
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

benchmark: .venv/.installed ## Time every feature beside its peer (needs Chromium and 40 GB of disk)
	$(BIN)/python -m benchmarks

# mypy and import-linter cannot follow setuptools' package-dir, so they read a tree of links.
.links:
	mkdir -p .links/marrowmap
	cd .links/marrowmap && ln -s ../../marrowmap/__init__.py ../../marrowmap/api ../../marrowmap/cli \
		../../app ../../assets ../../core ../../workers .

lint: .venv/.installed .links ## Run ruff, mypy and import-linter
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	cd .links && ../$(BIN)/mypy --config-file ../pyproject.toml -p marrowmap
	cd .links && ../$(BIN)/lint-imports --no-logo ../pyproject.toml

format: .venv/.installed ## Format the code and sort its imports
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

LOCK := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
lock: ## Pin the dependencies again (needs uv)
	$(LOCK) -o requirements.txt
	$(LOCK) --extra dev -c requirements.txt -o requirements-dev.txt
