"""The results that `eval` keeps."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from skillweave_core.files import TaskFolder, staged

RESULT_FILE = "results.json"


def new_evaluation_folder(folder: TaskFolder) -> Path:
    return folder.evaluations / datetime.now().strftime("%Y-%m-%d_%H-%M-%S.%f")


def save_result(folder: Path, result: dict[str, Any]) -> Path:
    with staged(folder / RESULT_FILE) as draft:
        draft.write_text(json.dumps(result) + "\n", encoding="utf-8")
    return folder / RESULT_FILE


def saved_results(folder: TaskFolder) -> list[dict[str, Any]]:
    """The oldest first."""
    results = []
    for path in sorted(folder.evaluations.glob(f"*/{RESULT_FILE}")):
        with suppress(ValueError):  # a damaged one costs only its own figure
            results.append(json.loads(path.read_bytes()))
    return results
