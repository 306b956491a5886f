# `make run` and `make test` set up .venv themselves.
PYTHON ?= python3.11
RUN_DIR ?= runs/9x9
MINUTES ?= 10
BIN := .venv/bin

.PHONY: run test lint bench env docs pins

run: env
	$(BIN)/python -m selfplay.precompile
	$(BIN)/python main.py loop "$(RUN_DIR)" --minutes $(MINUTES)

test: .venv/.dev
	$(BIN)/python -m selfplay.precompile
	$(BIN)/python -m pytest -q -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.dev
	$(BIN)/python -m benchmarks.speed

docs: env
	$(BIN)/python -m rl_loop.reference > docs/commands.md

# Needs uv. The result holds for Linux x86-64 and macOS arm64 alike.
pins:
	uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate -qo requirements.txt
	uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate -q \
		--extra dev -c requirements.txt | grep -vxFf requirements.txt > requirements-dev.txt

env: .venv/.runtime

.venv/.runtime: requirements.txt
	PYTHON="$(PYTHON)" sh scripts/make_venv.sh
	$(BIN)/python -m pip install -q -r requirements.txt
	touch $@

.venv/.dev: .venv/.runtime requirements-dev.txt
	$(BIN)/python -m pip install -q -r requirements.txt -r requirements-dev.txt
	touch $@
