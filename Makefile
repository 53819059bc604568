SHELL := bash
ACTIVATE := source .venv/bin/activate &&
LINT := $(ACTIVATE) ruff check . && ruff format --check . && mypy && lint-imports \
	&& shellcheck scripts/* .ci/run docker/build-drivers docker/entrypoint
PYTEST := $(ACTIVATE) OMP_NUM_THREADS=1 python -m pytest

# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo reference lint test test-tools test-demo test-rest

setup:
	@scripts/setup

demo: setup
	@$(ACTIVATE) fpl demo

reference: setup
	@$(ACTIVATE) python -m tests.manual.reference

test-tools: setup
	@scripts/system-packages .venv/bin/python test

lint: test-tools
	$(LINT)

# Two halves of about equal length, side by side on a core each.
test: test-tools
	@$(MAKE) --no-print-directory --jobs 2 --keep-going --output-sync test-demo test-rest

test-demo:
	$(PYTEST) -m on_demo

test-rest:
	$(LINT)
	$(PYTEST) -m "not on_demo"
