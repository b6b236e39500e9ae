BIN := .venv/bin
PYTEST := exports="$$($(BIN)/skillweave env)" && eval "$$exports" && $(BIN)/pytest

# The tests start hundreds of processes, and each would compile our source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test realtime-tests other-checks lint setup

demo:
	@scripts/setup.sh demo
	@$(BIN)/skillweave demo

# The tests that keep to the wall clock mostly wait, and all else gets the time that they leave.
test: setup
ifdef ARGS
	$(PYTEST) $(ARGS)
else
	@$(MAKE) --no-print-directory --jobs 2 --output-sync --keep-going realtime-tests other-checks
endif

realtime-tests:
	$(PYTEST) -m realtime --durations 10

other-checks:
	chrt --idle 0 $(MAKE) --no-print-directory lint
	chrt --idle --pid 0 $$$$ && $(PYTEST) -m 'not realtime' --durations 10

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup:
	@scripts/setup.sh
