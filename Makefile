VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN = .venv/bin
BIOME = npx --yes @biomejs/biome@2.6.13

QUICK_TESTS = api formatting tables readers problems training analysis charts lessons/test_progress.py

.PHONY: run test test-quick lint

run: .venv/requirements.done
	$(BIN)/python -m ensemble_core.launcher $(ARGS)

test: .venv/requirements-dev.done
	$(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

test-quick: .venv/requirements-dev.done
	$(BIN)/python -m pytest -n 2 $(addprefix tests/,$(QUICK_TESTS)) $(ARGS)

lint: .venv/requirements-dev.done
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci --error-on-warnings

.venv/requirements-dev.done: requirements-dev.txt .venv/requirements.done
	$(BIN)/python -m pip install --quiet --no-warn-conflicts -r $<
	touch $@

.venv/requirements.done: requirements.txt .python-version
	@if $(PYTHON) -V 2>/dev/null | grep -qF 'Python $(VERSION).'; then \
		$(PYTHON) -m venv --clear .venv; \
	else \
		echo "Python $(VERSION) was not found, so uv will obtain it."; \
		python3 -m venv --clear .uv && .uv/bin/python -m pip install --quiet uv && \
		.uv/bin/uv venv --clear --seed --no-project --python $(VERSION) .venv; \
	fi
	$(BIN)/python -m pip install --quiet --no-deps -r $<
	touch $@
