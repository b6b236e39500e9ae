"""What `skillweave runs` says: a task's training runs, and how some of them differ."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from skillweave.evaluation.saved import saved_results
from skillweave.report.columns import aligned
from skillweave_core.files import TaskFolder
from skillweave_policy.skills import RECORD_FILE, SkillRecord
from skillweave_policy.training_runs import TrainingRuns, skill_digests

Summary = dict[str, Any]
# An evaluation's options, where they are not the usual ones.
USUAL = {"hand_off": "on", "speed": 1.0, "changed_room": False, "shaken": False, "only": []}
MEASURED = ("goal", "episodes", "seed", *USUAL)


def summaries(folder: TaskFolder, names: Sequence[str] = ()) -> list[Summary]:
    """The JSON of these runs, or else of all, the oldest first."""
    runs, results, in_use = (
        TrainingRuns(folder),
        saved_results(folder),
        skill_digests(folder.policies),
    )
    found = []
    for name in dict.fromkeys(names) or runs.names():
        digests = skill_digests(path := runs.path(name))
        records = {
            s: SkillRecord.load(path / s) for s in digests if (path / s / RECORD_FILE).exists()
        }
        about = {
            "name": name,
            "in_use": digests.items() <= in_use.items(),
            "skills": {
                subtask: record.provenance.model_dump(mode="json")
                for subtask, record in records.items()
                if record.provenance
            },
            "evaluations": [
                {key: result[key] for key in MEASURED} | {"interval": result["intervals"]["goal"]}
                for result in results
                if result["policies"]["skills"] == digests
            ],
        }
        found.append(about | runs.record(name).model_dump(mode="json", exclude={"format_version"}))
    return found if names else sorted(found, key=lambda run: run["finished"])


def listing(runs: Sequence[Summary]) -> str:
    rows = [["", "Run", "Finished (UTC)", "Episodes", "Goal in its largest evaluation"]]
    for run in runs:
        episodes = ", ".join(f"{s} {len(made['episodes'])}" for s, made in run["skills"].items())
        largest = max(run["evaluations"][::-1], key=lambda e: e["episodes"], default=None)
        finished = run["finished"][:16].replace("T", " ")
        rows.append(["*" * run["in_use"], run["name"], finished, episodes, _figure(largest)])
    return f"{aligned(rows)}\n* is in use."


def differences(runs: Sequence[Summary]) -> str:
    """A row for each thing that is not the same in all of them, and for each evaluation."""
    facts = [dict(_facts(run)) for run in runs]
    rows = [["", *(run["name"] for run in runs)]]
    for key in dict.fromkeys(key for own in facts for key in own):
        values = [own.get(key, "-") for own in facts]
        if len(runs) == 1 or len(set(values)) > 1 or key.startswith("goal"):
            rows.append([key, *values])
    for subtask in dict.fromkeys(subtask for run in runs for subtask in run["skills"]):
        used = [set(run["skills"].get(subtask, {}).get("episodes", ())) for run in runs]
        if unshared := set.union(*used) - set.intersection(*used):
            rows.append(
                [f"{subtask}: episodes not in all", *(str(len(u & unshared)) for u in used)]
            )
    return aligned(rows) if len(rows) > 1 else "They were trained alike, and not evaluated."


def _facts(run: Summary) -> Iterator[tuple[str, str]]:
    """What all of a run's skills share is said once."""
    yield "started from", run["started_from"] or "-"
    by_subtask = {
        s: dict(_flat(made["preset"] | made | {"preset": {}})) for s, made in run["skills"].items()
    }
    for key in dict.fromkeys(key for own in by_subtask.values() for key in own):
        values = {subtask: own.get(key, "-") for subtask, own in by_subtask.items()}
        each = ", ".join(f"{subtask} {value}" for subtask, value in values.items())
        yield key, each if len(set(values.values())) > 1 else next(iter(values.values()))
    for evaluation in run["evaluations"]:
        yield f"goal, {_conditions(evaluation)}", _share(evaluation)


def _flat(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(len(value) if key == "episodes" else value)


def _figure(evaluation: Summary | None) -> str:
    return f"{_share(evaluation)}, {_conditions(evaluation)}" if evaluation else "-"


def _share(evaluation: Summary) -> str:
    low, high = evaluation["interval"]
    return f"{evaluation['goal']:.0%} ({low:.0%} to {high:.0%})"


def _conditions(evaluation: Summary) -> str:
    unusual = [f"{key} {evaluation[key]}" for key in USUAL if evaluation[key] != USUAL[key]]
    return ", ".join([f"{evaluation['episodes']} seeds from {evaluation['seed']}", *unusual])
