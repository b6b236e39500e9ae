"""One twin for all of a process's jobs, since building it takes longer than many a job."""

from skillweave_core.robot import Robot
from skillweave_sim.cameras import Cameras
from skillweave_sim.scene import Scene
from skillweave_sim.twin import Twin

_twins: dict[tuple[type[Scene], bool, str], tuple[Twin, Cameras]] = {}


def shared_twin(
    robot: Robot, scene: type[Scene], changed_room: bool = False
) -> tuple[Twin, Cameras]:
    """It lasts as long as the process."""
    key = scene, changed_room, robot.model_dump_json()
    if key not in _twins:
        twin = Twin(robot, scene, changed_room)
        _twins[key] = twin, Cameras(twin)
    return _twins[key]
