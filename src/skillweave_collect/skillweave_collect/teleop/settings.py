"""The teleoperation file: the operator's devices, and how they map to the robot."""

from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    model_validator,
)

from skillweave_core.errors import SkillWeaveError
from skillweave_core.robot import Robot
from skillweave_core.settings import ANY_CASE, ONE_OR_MORE, Settings, require_unique

Axis = Annotated[Literal["x", "y", "z", "roll", "pitch", "yaw", "grip"], ANY_CASE]
AXES: tuple[Axis, ...] = get_args(get_args(Axis)[0])
Command = Annotated[
    Literal[
        "take",
        "discard",
        "redo",
        "undo",
        "next",
        "enable",
        "clutch",
        "calibrate",
        "takeover",
        "stop",
    ],
    ANY_CASE,
]
HumanAngle = Annotated[
    Literal[
        "index_spread", "index_mcp", "index_pip",
        "middle_spread", "middle_mcp", "middle_pip",
        "ring_spread", "ring_mcp", "ring_pip",
        "thumb_opposition", "thumb_reach", "thumb_ip",
    ],
    ANY_CASE,
]  # fmt: skip
MOST_SQUEEZE = 0.5  # rad, by which a grip may aim beyond a joint's range
KEY_ALIASES = {
    " ": "space",
    "esc": "escape",
    "return": "enter",
    "pgup": "pageup",
    "pgdn": "pagedown",
}
KEY_NAMES = {*KEY_ALIASES.values(), "tab", "backspace", "delete", "insert", "home", "end"}
KEY_NAMES |= {f"arrow{way}" for way in ("up", "down", "left", "right")} | {
    f"f{n}" for n in range(1, 25)
}


def _key(name: str) -> str:
    """As browsers name it, in lower case."""
    name = KEY_ALIASES.get(name.lower(), name.lower())
    if len(name) != 1 and name not in KEY_NAMES:
        raise ValueError(f"{name!r} is no key; give one character, or a name such as pagedown")
    return name


Key = Annotated[str, AfterValidator(_key)]
Keys = Annotated[tuple[Key, ...], ONE_OR_MORE]


def _video_device(value: object) -> object:
    return f"/dev/video{value}" if str(value).isdecimal() else value


class WristSettings(Settings):
    device: Annotated[Literal["keyboard", "spacemouse", "joy"] | None, ANY_CASE] = None
    spacemouse_axes: dict[Axis, NonNegativeInt]
    joy_axes: dict[Axis, NonNegativeInt]
    inverted: Annotated[tuple[Axis, ...], ONE_OR_MORE] = ()
    dead_zone: float = Field(ge=0, lt=1)
    clutch_button: NonNegativeInt
    speed: float = Field(gt=0, le=0.5)
    turn_speed: float = Field(gt=0, le=2)
    heading: float | None = Field(default=None, ge=-6.3, le=6.3)  # so that degrees are refused

    @property
    def axes(self) -> dict[Axis, int]:
        return self.spacemouse_axes if self.device == "spacemouse" else self.joy_axes


class JointMapping(Settings):
    """With `fist`, calibration sets the gain."""

    follows: HumanAngle
    flat: float
    fist: float | None = None
    gain: float = 1.0


class FingerSettings(Settings):
    camera: Annotated[str | None, BeforeValidator(_video_device)] = None
    model: str | None = None
    operator_hand: Annotated[Literal["left", "right"], ANY_CASE] = "right"
    joints: dict[str, JointMapping]
    grip: dict[str, float]


class Teleop(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # a pedal may send a digit

    wrist: WristSettings
    fingers: FingerSettings
    keys: dict[Command, Keys]
    jog_keys: dict[Axis, tuple[Key, Key]]

    @model_validator(mode="after")
    def _each_key_does_one_thing(self) -> Self:
        groups = [*self.keys.values(), *self.jog_keys.values()]
        require_unique([key for keys in groups for key in keys], "key")
        if "escape" not in self.keys.get("stop", ()):
            raise ValueError("keys.stop must include escape, which stops the robot in every graph")
        return self

    def require_fit(self, robot: Robot) -> None:
        robot.require_kinematics("Teleoperation")
        if not robot.has_hand:
            if self.fingers.camera is not None:
                raise SkillWeaveError(
                    f"The robot {robot.name} has no hand. Leave out the hand camera."
                )
        elif unknown := sorted({*self.fingers.joints, *self.fingers.grip} - set(robot.hand.names)):
            raise SkillWeaveError(
                f"The teleoperation file names the joints {unknown}. Give a --teleop file with "
                f"this robot's: {robot.hand.names}."
            )
        for joint in robot.hand.joints:
            grip, (lowest, highest) = self.fingers.grip.get(joint.name), joint.range
            if grip is not None and not lowest - MOST_SQUEEZE <= grip <= highest + MOST_SQUEEZE:
                raise SkillWeaveError(
                    f"The teleoperation file's grip puts {joint.name} at {grip:g}, far outside "
                    f"{list(joint.range)}. Correct it. For the left LEAP Hand, give --teleop left."
                )
