# Every target sets up what it needs in .venv. PYTHON picks the interpreter for that.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CYTHON_SOURCES := $(shell find avrocore -name '*.pyx' -o -name '*.pxd')
BUILT := $(VENV)/.built

.PHONY: demo test lint bench clean
.PRECIOUS: $(VENV)/.group-%

demo: $(BUILT) $(VENV)/.group-demo
	$(BIN)/python examples/demo.py

test: $(BUILT) $(VENV)/.group-test
	$(BIN)/pytest -q

lint: $(BUILT) $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(CYTHON_SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

# ONLY picks some of the benchmarks, as pytest's -k does.
bench: $(BUILT) $(VENV)/.group-bench
	$(BIN)/pytest -q benchmarks -k '$(ONLY)' --benchmark-quiet --benchmark-json=build/bench.json
	$(BIN)/python benchmarks/report.py build/bench.json

clean:
	rm -rf build dist $(BUILT)
	find avrocore -name '*.so' -delete

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "pip>=25.1"
	touch $@

$(VENV)/.group-%: pyproject.toml $(VENV)/.created
	$(BIN)/pip install -q --group $*
	touch $@

$(VENV)/.installed: pyproject.toml $(VENV)/.group-build
	$(BIN)/pip install -q --no-build-isolation --editable .
	touch $@

$(BUILT): $(VENV)/.installed setup.py $(CYTHON_SOURCES) $(wildcard avrocore/*/*.h)
	$(BIN)/python setup.py -q build_ext --inplace
	touch $@
