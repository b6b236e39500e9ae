"""The human demonstrations of the Adroit door, published with DAPG as a pickle of actions."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skillweave import SkillWeaveError

JOINTS = 28
STATE_SHAPES = {"qpos": (30,), "qvel": (30,), "door_body_pos": (3,)}
# What `ndarray.__reduce__` names, before and since NumPy 2.
ALLOWED = {
    ("numpy", "dtype"): np.dtype,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
    ("numpy._core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
}


class ArraysOnly(pickle.Unpickler):
    """An ordinary unpickler runs whatever code the file names."""

    def find_class(self, module: str, name: str):
        if (module, name) not in ALLOWED:
            raise pickle.UnpicklingError(f"it holds {module}.{name}, and only arrays are loaded")
        return ALLOWED[module, name]


@dataclass(frozen=True)
class Recording:
    """The environment's state at the start, and its actions, (steps, 28) from about -1 to 1."""

    start: dict[str, np.ndarray]
    actions: np.ndarray


def read_recordings(path: Path) -> list[Recording]:
    try:
        with path.open("rb") as file:
            recordings = list(map(_recording, ArraysOnly(file, encoding="latin1").load()))
        if not recordings:
            raise ValueError("it is empty")
    except (OSError, EOFError, LookupError, TypeError, ValueError, pickle.PickleError) as error:
        raise SkillWeaveError(
            f"{path} is not the door's demonstrations: {error}. Give door-v0_demos.pickle."
        ) from error
    return recordings


def _recording(episode: dict) -> Recording:
    state, actions = episode["init_state_dict"], np.asarray(episode["actions"], float)
    start = {key: np.asarray(state[key], float).reshape(to) for key, to in STATE_SHAPES.items()}
    return Recording(start, actions.reshape(len(actions), JOINTS))


def replay(door, recording: Recording) -> Iterator[tuple[dict, dict]]:
    """The observation and the info at each tick. The pickle has no pictures, so they are drawn."""
    yield door.reset(options={"initial_state_dict": recording.start})
    for action in recording.actions:
        observation, *_, info = door.step(door.target(action))
        yield observation, info


def steps(door, recording: Recording, after: str | None, until: str | None) -> Iterator[dict]:
    """From the tick that achieves the sub-task `after`, to the one that achieves `until`."""
    for observation, info in replay(door, recording):
        if after is None or info["achieved"][after]:
            state, views = door.inner.data.qpos, observation["images"]
            masks = {view: door.cameras.handle_mask(view, state) for view in views}
            yield observation | {"images": dict(views), "masks": {"handle": masks}}
        if until is not None and info["achieved"][until]:
            return
    if not info["achieved"]["pull"]:
        raise SkillWeaveError(
            "A demonstration does not open the door when it is replayed. Use the unchanged "
            "door-v0_demos.pickle, and the versions in constraints.txt."
        )
