BIN := .venv/bin

.PHONY: demo test lint setup

demo: setup
	@$(BIN)/skillweave demo

test: lint
	exports="$$($(BIN)/skillweave env)" && eval "$$exports" && $(BIN)/pytest $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup:
	@scripts/setup.sh
