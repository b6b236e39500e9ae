"""A policy on a server that speaks openpi's protocol: MessagePack over a WebSocket."""

import math
from contextlib import ExitStack
from typing import Annotated, Any

import msgpack
import numpy as np
from pydantic import Field, PositiveFloat
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from skillweave_core.arrays import Floats, Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.settings import Settings, validate
from skillweave_policy.policies import Plan, PlanRequest
from skillweave_policy.skills import Skill

MAX_REPLY_BYTES, MAX_QUOTED = 2**24, 300
WARM_UP_S = 120.0
Side = Annotated[int, Field(ge=1, le=4096)]


class OpenpiSettings(Settings):
    url: str
    prompt: str | None = None
    # The observation's keys: of the measured joints, and by camera.
    state: str = "observation/state"
    images: dict[str, str] | None = None
    # The sequencer gives up on a plan after 2 s.
    deadline_s: float = Field(default=1.0, gt=0, le=1.8)
    max_jump: PositiveFloat = 0.3  # rad, or its like in metres
    warm_up: tuple[Side, Side] | None = None  # the height and width of a first, blank observation


class OpenpiPolicy:
    """The server's `actions` are joint positions, one for each tick after the observation."""

    def __init__(self, skill: Skill, **settings: Any) -> None:
        self._skill, robot = skill, skill.robot
        self._settings = validate(settings, OpenpiSettings, source=f"the policy of {skill.name}")
        self._keys = self._settings.images or {c: f"observation/{c}" for c in robot.cameras}
        if unknown := set(self._keys) - set(robot.cameras):
            raise SkillWeaveError(
                f"The policy of {skill.name} names the cameras {sorted(unknown)}. Choose from "
                f"{list(robot.cameras)}."
            )
        self._closing = ExitStack()
        self._connection: ClientConnection | None = None
        # A server that is missing must show now, and not in the middle of a task.
        shape = self._settings.warm_up
        blank = dict.fromkeys(robot.cameras, np.zeros((*shape, 3), np.uint8)) if shape else None
        self._ask(blank and self._observation(blank, robot.home), WARM_UP_S)

    def plan(self, request: PlanRequest) -> Plan:
        timing, robot = self._skill.timing, self._skill.robot
        reply = self._ask(
            self._observation(request.images, request.joints), self._settings.deadline_s
        )
        actions = reply.get("actions") if isinstance(reply, dict) else None
        least, joints = timing.committed_ticks + timing.replan_ticks, len(robot.home)
        if (
            not isinstance(actions, np.ndarray)
            or actions.shape[1:] != (joints,)
            or len(actions) < least
        ):
            given = getattr(actions, "shape", "no array")
            raise self._error(
                f"gave {given} as `actions`. Have it give ({least} or more, {joints})."
            )
        # Steps, velocities or normalised actions would send the arm off at full speed.
        jumps = np.abs(actions[0] - request.committed[0]) / robot.tolerances(1, 1)
        if jumps[worst := jumps[robot.arm_slice].argmax()] > self._settings.max_jump:
            raise self._error(
                f"would move {robot.joint_names[worst]} from {request.committed[0, worst]:.2f} "
                f"to {actions[0, worst]:.2f} at once. Have it give positions, in radians or metres "
                "and in the robot file's order."
            )
        chunk = actions[timing.committed_ticks :][: timing.chunk_ticks].astype(float)
        remaining_s = reply.get("remaining_s")
        return Plan(chunk[None], remaining_s if isinstance(remaining_s, int | float) else math.nan)

    def _observation(self, images: dict[str, Pixels], joints: Floats) -> dict[str, Any]:
        settings = self._settings
        views = {key: images[camera] for camera, key in self._keys.items()}
        prompt = settings.prompt or self._skill.name
        return {**views, settings.state: joints.astype(np.float32), "prompt": prompt}

    def _ask(self, observation: dict[str, Any] | None, timeout_s: float) -> Any:
        """Without an observation, it only connects."""
        try:
            if self._connection is None:
                self._connection = self._connect(timeout_s)
            if observation is None:
                return None
            self._connection.send(msgpack.packb(observation, default=packed_array))
            if isinstance(reply := self._connection.recv(timeout_s), bytes):
                return msgpack.unpackb(reply, object_hook=unpacked_array)
            problem = f"failed: {reply.strip()[-MAX_QUOTED:]}"
        except TimeoutError:
            problem = f"gave no answer in {timeout_s:g} s. If only its first is slow, set warm_up."
        except (OSError, WebSocketException) as error:
            problem = f"cannot be reached ({error}). Start it, or correct the url."
        except (ValueError, TypeError, KeyError) as error:
            problem = f"does not speak openpi's protocol ({error}). Correct the url."
        # A late answer must not be taken for that to the next observation.
        self._connection = None
        self._closing.close()
        raise self._error(problem)

    def _connect(self, timeout_s: float) -> ClientConnection:
        connection = self._closing.enter_context(
            connect(
                self._settings.url,
                proxy=None,
                compression=None,
                max_size=MAX_REPLY_BYTES,
                open_timeout=timeout_s,
                close_timeout=0,
                ping_interval=None,  # a server answers none while it computes
            )
        )
        connection.recv(timeout_s)  # its metadata
        return connection

    def _error(self, problem: str) -> SkillWeaveError:
        return SkillWeaveError(
            f"The server of {self._skill.name} at {self._settings.url} {problem}"
        )


def packed_array(array: Any) -> dict[bytes, Any]:
    layout = {b"dtype": array.dtype.str, b"shape": array.shape}
    return {b"__ndarray__": True, b"data": array.tobytes(), **layout}


def unpacked_array(fields: dict[Any, Any]) -> Any:
    """Only arrays of numbers are made into arrays. A NumPy scalar becomes a plain one."""
    if b"__npgeneric__" in fields:
        return fields[b"data"]
    if b"__ndarray__" not in fields or np.dtype(fields[b"dtype"]).kind not in "fiu":
        return fields
    return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"])
