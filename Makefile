PYTHON ?= python3
VENV ?= .venv
COMPILED = $(VENV)-compiled
SOURCES = $(shell find tailsess -type f -not -name '*.pyc')

.PHONY: demo test test-compiled test-slow lint bench docs pictures clean

# Interpreted and editable, so that no stale extension hides an edit.
$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable '.[test]'
	touch $@

# What users get: a wheel, compiled by mypyc.
$(COMPILED)/installed: pyproject.toml setup.py $(SOURCES)
	$(PYTHON) -m venv $(COMPILED)
	rm -rf build dist
	$(COMPILED)/bin/pip wheel --quiet --no-deps --wheel-dir dist .
	$(COMPILED)/bin/pip install --quiet --no-deps --force-reinstall dist/*.whl
	$(COMPILED)/bin/pip install --quiet "$$(echo dist/*.whl)[test]"
	$(COMPILED)/bin/tailsess --version | grep compiled
	touch $@

demo: $(VENV)/installed
	$(VENV)/bin/tailsess demo

test: $(VENV)/installed
	$(VENV)/bin/pytest --quiet -n auto

# From a copy of the checkout whose package is empty, so that only the wheel can be imported.
define against_the_wheel
	rm -rf build/checkout && mkdir -p build/checkout/tailsess
	cp -r $(filter-out tailsess build dist %.egg-info,$(wildcard *)) .dockerignore build/checkout
	cd build/checkout && $(abspath $(COMPILED))/bin/$(1)
endef

test-compiled: $(COMPILED)/installed
	$(call against_the_wheel,pytest --quiet -n auto)

test-slow: $(COMPILED)/installed
	$(COMPILED)/bin/pip install --quiet "$$(echo dist/*.whl)[test-slow]"
	$(call against_the_wheel,pytest --quiet -m slow -rs)

bench: $(COMPILED)/installed
	$(COMPILED)/bin/pip install --quiet "$$(echo dist/*.whl)[bench]"
	$(call against_the_wheel,python -m benchmarks $(ARGS))

lint: $(VENV)/installed
	$(VENV)/bin/pip install --quiet --editable '.[lint]'
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

docs: $(VENV)/installed
	$(VENV)/bin/python scripts/option_docs.py
	$(VENV)/bin/python scripts/speed_chart.py

# Needs Chromium, tmux, and the fonts Inter and JetBrains Mono.
pictures: $(VENV)/installed
	$(VENV)/bin/pip install --quiet playwright
	$(VENV)/bin/python -m scripts.screenshots

clean:
	rm -rf $(VENV) $(COMPILED) build dist *.egg-info
