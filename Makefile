# `make run` and `make test` set up .venv themselves.
PYTHON ?= python3.11
RUN_DIR ?= runs/9x9
MINUTES ?= 10
BIN := .venv/bin

.PHONY: run test test-slow lint wheel bench kernels env gpu docs pins

run: kernels
	$(BIN)/python main.py loop "$(RUN_DIR)" --minutes $(MINUTES)

test: .venv/.dev kernels
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal -m "not slow"

# They would take `test` past five minutes. CI runs both. Each file's tests stay in one process,
# so that those of Ray share one cluster.
test-slow: .venv/.dev kernels
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist loadfile -m slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

wheel: env
	scripts/check_wheel.sh

gpu: env
	scripts/install_gpu.sh

# With OTHER=DIR, it compares with that checkout in place of the last release.
bench: .venv/.dev
	$(BIN)/python -m benchmarks.throughput $(OTHER)
	$(BIN)/python -m benchmarks.evaluations
	$(BIN)/python -m benchmarks.engine $(OTHER) --games 0
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.steps $(OTHER)

docs: env
	$(BIN)/python -m rl_loop.cli.reference > docs/commands.md

# Needs uv. The result holds for Linux x86-64 and macOS arm64 alike.
pins:
	uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate -qo requirements.txt
	uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate -q \
		--extra dev -c requirements.txt | grep -vxFf requirements.txt \
		| grep -vE '^(scipy|ml-collections)==' > requirements-dev.txt
	uv pip compile pyproject.toml --python-platform x86_64-manylinux_2_28 --python-version 3.11 \
		--no-header --no-annotate -q --extra gpu -c requirements.txt \
		| grep -E '^(nvidia|cuda|onnxruntime-gpu)' > requirements-gpu.txt

kernels: env
	$(BIN)/python -m selfplay.precompile

env: .venv/.runtime

.venv/.runtime: requirements.txt
	PYTHON="$(PYTHON)" sh scripts/make_venv.sh
	$(BIN)/python -m pip install -q -r requirements.txt
	if test -e .venv/.gpu; then scripts/install_gpu.sh; fi
	touch $@

# The pins are complete, but for what OpenSpiel needs beyond its rules: SciPy slows every start down.
.venv/.dev: .venv/.runtime requirements-dev.txt
	$(BIN)/python -m pip install -q --no-deps -r requirements-dev.txt
	touch $@
