"""A network's loss over its training, in TensorBoard's format."""

import time
from contextlib import closing
from pathlib import Path

from tensorboardX import RecordWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar

CURVES = "curves"
MOST_POINTS = 500


class Curve:
    """It is written with each checkpoint, so a resumed training neither repeats nor skips a step.

    tensorboardX's own writer would do so from a thread, in which a full disk goes unnoticed.
    """

    def __init__(self, checkpoint: Path, first: int, steps: int) -> None:
        self._tag = f"loss/{checkpoint.stem}"
        # TensorBoard reads a folder's files in the order of their names.
        name = f"events.out.tfevents.{first:09d}"
        self._path = checkpoint.parent / CURVES / checkpoint.stem / name
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._stride, self._last = -(-steps // MOST_POINTS), steps - 1
        self._losses: list[float] = []
        self._events: list[bytes] = []

    def add(self, step: int, loss: float) -> None:
        """A point is the mean since the one before."""
        self._losses.append(loss)
        if (step + 1) % self._stride == 0 or step == self._last:
            summary = scalar(self._tag, sum(self._losses) / len(self._losses))
            event = Event(wall_time=time.time(), step=step + 1, summary=summary)
            self._events.append(event.SerializeToString())
            self._losses = []

    def write(self) -> None:
        for stale in [path for path in self._path.parent.iterdir() if path > self._path]:
            stale.unlink()  # of a checkpoint that was deleted
        with closing(RecordWriter(str(self._path))) as writer:
            for event in self._events:
                writer.write(event)
