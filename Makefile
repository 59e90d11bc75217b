PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup setup-torch setup-cuda-tests demo test test-slow test-all test-compose test-faults test-gpu test-install test-lowest lint pins

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --use-pep517 --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

# Adds PyTorch, with its CUDA libraries: about 5 GB.
setup-torch: .venv/installed-torch

.venv/installed-torch: requirements-torch.txt | .venv/installed
	@if $(BIN)/python -m pip show --quiet nvidia-cudnn-cu12 2>/dev/null; then \
	    echo "PyTorch's CUDA 13 would overwrite TensorFlow's CUDA 12 in .venv." >&2; \
	    echo "Give it an environment of its own: see Frameworks in docs/operations.md." >&2; \
	    exit 2; \
	fi
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements-torch.txt
	touch $@

# TensorFlow's CUDA 12, beside the environment and not in it, for some slow tests: about 4 GB.
setup-cuda-tests: .venv/cuda-12/installed

.venv/cuda-12/installed: requirements-cuda.txt | .venv/installed
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $(@D) --requirement $<
	touch $@

demo: setup
	$(BIN)/pgdl demo

IN_PARALLEL := --numprocesses 2 --dist loadfile --no-loadscope-reorder
PYTEST := $(BIN)/pytest $(IN_PARALLEL)

test: setup
	$(PYTEST) -m "not slow and not faults"

test-slow: setup
	$(PYTEST) -m "slow and not faults"

test-all: test test-slow test-faults test-install test-compose

# The compose files for real. See docs/deployment.md for the images that it needs.
test-compose: setup
	$(BIN)/pytest tests/compose

test-faults: setup
	$(BIN)/pytest tests/faults -m faults --numprocesses 2

# For a real GPU. It installs nothing, and uses .venv only if that is there.
GPU_PYTHON ?= $(or $(wildcard $(BIN)/python),$(PYTHON))
test-gpu:
	$(GPU_PYTHON) -m pytest tests/gpu --confcutdir tests/gpu --continue-on-collection-errors \
	    --verbose -rsP $(GPU_TEST_OPTIONS); status=$$?; \
	$(GPU_PYTHON) -m benchmarks.gpu_speed $(GPU_SPEED_OPTIONS) && exit $$status

# Both wheels, each in a new environment outside the checkout. Root tests one as another user.
test-install: setup
	export TEST_INSTALLED=$$(mktemp -d) && trap 'rm -rf "$$TEST_INSTALLED"' EXIT && \
	PYTHON=$(PYTHON) .ci/install-wheel "$$TEST_INSTALLED" && $(BIN)/pytest tests/install

# The quick tests on the lowest versions that pyproject.toml allows. Needs uv.
test-lowest:
	uv venv --quiet --clear --seed --python 3.11 .venv/lowest
	uv pip compile pyproject.toml --python-version 3.11 --extra torch --resolution lowest-direct \
	    --quiet --output-file .venv/lowest/requirements.txt
	uv pip install --quiet --python .venv/lowest --requirement .venv/lowest/requirements.txt --editable '.[dev]'
	.venv/lowest/bin/pytest $(IN_PARALLEL) -m "not slow and not faults" -W default

# The kit's packages against another system's standard library, less what never runs there.
MYPY_KIT := $(BIN)/mypy --config-file= --no-site-packages --ignore-missing-imports --follow-imports=silent \
    --disable-error-code valid-type --disable-error-code var-annotated \
    $(addprefix --package=,api_models ingestion_program pgdl scoring_program starting_kit tasks_data)
NOT_ON_MACOS := pgdl/hosting|sandboxes/cores
NOT_ON_WINDOWS := pgdl/hosting|pgdl/local/saving|ingestion_program/(inside|sandboxes)|tasks_data/training

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(MYPY_KIT) --platform darwin --cache-dir .mypy_cache/darwin --exclude '$(NOT_ON_MACOS)'
	$(MYPY_KIT) --platform win32 --cache-dir .mypy_cache/win32 --exclude '$(NOT_ON_WINDOWS)'
	$(BIN)/lint-imports

# Needs uv. Keeps the pins that still fit pyproject.toml.
COMPILE := uv pip compile pyproject.toml --python-version 3.11 --no-header --no-annotate --quiet
pins:
	$(COMPILE) --extra dev --universal --output-file requirements.txt
	$(COMPILE) --extra gpu --constraint requirements.txt | grep '^nvidia-.*-cu' >requirements-cuda.txt
	$(COMPILE) --extra torch --universal --constraint requirements.txt \
	    | grep --invert-match --line-regexp --fixed-strings --file requirements.txt >requirements-torch.txt
