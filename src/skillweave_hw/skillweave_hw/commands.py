"""What each command does to the gate, whichever backend is behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skillweave_core.errors import SkillWeaveError
from skillweave_hw.gate import STOP_ON_REQUEST, Command, Gate, State

Poses = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Request:
    """The fields of the CommandRobot service."""

    command: Command
    pose: str = ""
    joints: Sequence[float] = ()
    speed_scale: float = 0.0


def obey(request: Request, gate: Gate, poses: Poses) -> Command | None:
    """Do what takes no time, and return what is left for the devices to do, if anything.

    That is one of ENABLE, GUIDE, RESET, RELEASE and SET_SCENE.
    """
    match request.command:
        case Command.STOP:
            gate.stop(STOP_ON_REQUEST)
        case Command.MOVE:
            gate.move_to(np.array(_goal(request, poses)))
        case Command.SPEED:
            if not 0 < request.speed_scale <= 1:
                raise SkillWeaveError("Give a speed scale above 0 and at most 1.")
            gate.limiter.speed_scale = request.speed_scale
        case Command.ENABLE | Command.GUIDE if gate.state == State.SETTING_SCENE:
            raise SkillWeaveError("The scene is being set. Wait a moment.")
        case Command.RESUME | Command.RESUME_GUIDED:
            gate.require_no_stop_holds()
            if gate.state != State.SETTING_SCENE:
                raise SkillWeaveError("No scene is being set, so there is nothing to resume.")
            return Command.ENABLE if request.command == Command.RESUME else Command.GUIDE
        case Command.SET_SCENE:
            gate.require_no_stop_holds()
            return request.command
        case _:
            return request.command
    return None


def _goal(request: Request, poses: Poses) -> Sequence[float]:
    if len(request.joints):
        return request.joints
    if request.pose not in poses:
        raise SkillWeaveError(f"There is no pose {request.pose!r}. Choose from {list(poses)}.")
    return poses[request.pose]
