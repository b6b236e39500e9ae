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
    # By default the keyboard in the twin, and a SpaceMouse on a robot.
    device: Annotated[Literal["keyboard", "spacemouse", "joy"] | None, ANY_CASE] = None
    # For x, y, z, roll, pitch, yaw and grip, its place among the axes of `sensor_msgs/Joy`.
    spacemouse_axes: dict[Axis, NonNegativeInt]
    # The same, for any other device.
    joy_axes: dict[Axis, NonNegativeInt]
    # The axes that are reversed.
    inverted: Annotated[tuple[Axis, ...], ONE_OR_MORE] = ()
    # The share of a full deflection that does nothing.
    dead_zone: float = Field(ge=0, lt=1)
    # The place of the button that engages the device.
    clutch_button: NonNegativeInt
    # At full deflection.
    speed: float = Field(gt=0, le=0.5)
    # At full deflection.
    turn_speed: float = Field(gt=0, le=2)
    # The way you face, from the robot's x axis. By default 0 on a robot, and a half turn in the
    # twin.
    heading: float | None = Field(default=None, ge=-6.3, le=6.3)  # so that degrees are refused

    @property
    def axes(self) -> dict[Axis, int]:
        return self.spacemouse_axes if self.device == "spacemouse" else self.joy_axes


class JointMapping(Settings):
    """With `fist`, calibration sets the gain."""

    # The angle of your own hand.
    follows: HumanAngle
    # The joint's angle when your hand is flat.
    flat: float
    # Its angle when you make a fist.
    fist: float | None = None
    # Without `fist`, it moves by this times your own angle.
    gain: float = 1.0


class FingerSettings(Settings):
    # One that sees your hand, not mirrored.
    camera: Annotated[str | None, BeforeValidator(_video_device)] = None
    # MediaPipe's `hand_landmarker.task`. By default it is looked for in `~/.cache/skillweave`.
    model: str | None = None
    # Which of your hands is tracked.
    operator_hand: Annotated[Literal["left", "right"], ANY_CASE] = "right"
    # By joint, how it follows your hand. One that is left out stays at home.
    joints: dict[str, JointMapping]
    # By joint, the pinch to which the grip axis moves the fingers from home.
    grip: dict[str, float]


class Teleop(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # a pedal may send a digit

    # What drives the arm.
    wrist: WristSettings
    # What drives the hand.
    fingers: FingerSettings
    # By command, one or more keys of the console and the terminal.
    keys: dict[Command, Keys]
    # By axis, the console's keys for less and for more.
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
