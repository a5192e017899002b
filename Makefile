# Every target sets up what it needs. docs/development.md says what each one runs.
PYTHON ?= python3
LINK := .collections/ansible_collections/berth/containers
READY := .venv/ready $(LINK)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export ANSIBLE_CONFIG := $(CURDIR)/ansible.cfg
export PYTHONPATH := $(CURDIR)/tests

.NOTPARALLEL:
.PHONY: check lint unit test unit-oldest release molecule guest test-matrix demo bench dist

check: lint unit

test: check unit-oldest release molecule guest

lint: $(READY)
	ruff check
	ruff format --check
	mypy
	ansible-lint </dev/null

unit: $(READY)
	pytest -q tests/unit tests/project

unit-oldest: .venv-oldest/ready $(LINK)
	.venv-oldest/bin/python -m pytest -q tests/unit

release: $(READY)
	pytest -q tests/release

molecule: $(READY)
	molecule test --all </dev/null

guest: $(READY)
	pytest -v --durations=15 -m "not matrix" tests/guest

test-matrix: $(READY)
	pytest -v --durations=15 -m matrix tests/guest

demo: $(READY)
	python tools/demo.py

bench: $(READY)
	set -e; for benchmark in benchmarks/bench_*.py; do python $$benchmark; done

dist: $(READY)
	ansible-galaxy collection build --force --output-path build </dev/null

.venv/ready: requirements/dev.lock
	PATH="$(subst $(CURDIR)/.venv/bin:,,$(PATH))" tools/setup $(PYTHON) .venv $<
	touch $@

.venv-oldest/ready: requirements/oldest.lock
	tools/setup-oldest .venv-oldest $<
	touch $@

$(LINK):
	mkdir -p $(@D)
	ln -s ../../.. $@
