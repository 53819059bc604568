SHELL := bash
ACTIVATE := source .venv/bin/activate &&

.PHONY: setup demo lint test

setup:
	@scripts/setup

demo: setup
	@$(ACTIVATE) fpl demo

lint: setup
	@scripts/system-packages .venv/bin/python test
	$(ACTIVATE) ruff check . && ruff format --check . && mypy && lint-imports
	shellcheck scripts/* .ci/run docker/build-drivers docker/entrypoint

test: lint
	$(ACTIVATE) python -m pytest
