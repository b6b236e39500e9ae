"""Bring-up: the command line, the pipeline, graph descriptions and reports."""

from pathlib import Path

DEFAULT_DATA = Path("skillweave_data")
DATA_VARIABLE = "SKILLWEAVE_DATA"
