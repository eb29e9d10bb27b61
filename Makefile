PYTHON ?= python3
PEER_PYTHON ?= python3.14
CORES ?= 8
VENV := .venv
BIN := $(VENV)/bin
# The stamp names the Python version, so that an environment of an older one counts as missing.
READY := $(VENV)/installed-3.15
PEERS := .venv/peers

.PHONY: all test test-slow lint schema slurm benchmark benchmark-accuracy clean

all: $(READY)
	$(BIN)/snakemake -c$(CORES) reports/all

test: $(READY)
	$(BIN)/pytest $(PYTEST_OPTIONS)

test-slow: $(READY)
	$(BIN)/pytest -m slow $(PYTEST_OPTIONS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/fitstudy/rules

# Run this after changing a study key, a kind or an option. A test fails until then.
schema: $(READY)
	$(BIN)/fitstudy schema > schemas/study.schema.json

# The bundled studies on a real one-node Slurm. See docs/cluster.md.
slurm: $(READY)
	profiles/one-node/with-slurm $(BIN)/fitstudy run --slurm --workflow-profile profiles/one-node

# SUITES selects a subset, as in `make benchmark SUITES="models --shape large"`. See docs/benchmarks.md.
benchmark: $(READY) $(PEERS)/installed
	$(BIN)/python -m benchmarks --peer-python $(PEERS)/bin/python $(SUITES)

benchmark-accuracy: $(READY) $(PEERS)/installed
	$(BIN)/python -m benchmarks.bench_accuracy --peer-python $(PEERS)/bin/python $(ACCURACY_OPTIONS)

# Peers without a build for Python 3.15 run in a separate process and environment.
$(PEERS)/installed: benchmarks/requirements.txt | $(READY)
	$(PEER_PYTHON) -m venv --clear $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

clean:
	rm -rf results logs .snakemake

# To renew the lock:
#   uv pip compile pyproject.toml --extra dev --universal --generate-hashes --no-header \
#       --no-annotate --upgrade -o requirements.lock
# It holds the build tools too, so nothing is installed that it does not name. pip writes no
# bytecode for an editable install, and where Python may not either, every job would parse the sources.
$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "fitstudy needs Python 3.15 or newer: make PYTHON=python3.15")'
	$(BIN)/python -c 'import pip, sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null || $(PYTHON) -m venv --clear $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --require-hashes -r requirements.lock
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	$(BIN)/python -m compileall -q kernels workflow
	touch $@
