"""The robot file: joints, limits, cameras and topics. Metres, radians and seconds throughout.

Every joint vector in SkillWeave holds the arm's joints and then the hand's, in the file's order.
Its values are radians for revolute joints, and metres for prismatic ones.
"""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    Field,
    PositiveFloat,
    StringConstraints,
    ValidationInfo,
    model_validator,
)

from skillweave_core import units
from skillweave_core.arrays import Floats, Pixels
from skillweave_core.errors import SkillWeaveError
from skillweave_core.framing import Framing
from skillweave_core.settings import (
    ANY_CASE,
    ONE_OR_MORE,
    Name,
    Settings,
    Vector3,
    require_unique,
)


def _not_zero(example: str) -> AfterValidator:
    def check(vector: tuple[float, ...]) -> tuple[float, ...]:
        if math.hypot(*vector) < 1e-6:
            raise ValueError(f"all zeros give no direction; {example}")
        return vector

    return AfterValidator(check)


def _lowest_first(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1] and any(ends):  # [0, 0] locks a joint
        raise ValueError("give the lower end first, and then a higher one")
    return ends


Topic = Annotated[str, StringConstraints(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")]
Quaternion = Annotated[
    tuple[float, float, float, float], _not_zero("no rotation is [1, 0, 0, 0], with w first")
]
Axis = Annotated[Vector3, _not_zero("the z axis is [0, 0, 1]")]
# Of a joint or a link, as its driver or URDF spells it.
PartName = Annotated[str, StringConstraints(min_length=1, max_length=120)]
WORLD = "world"  # the fixed frame, in MuJoCo and in most URDFs
# A tolerance of one radian stands for this much of a prismatic joint, or for half its range.
METRES_PER_RADIAN = 0.1
VIDEO_RATE_HZ = 30.0


class Placement(Settings):
    """Where a link sits in its parent's frame."""

    # The link's name.
    link: PartName
    # An earlier link, which carries it.
    parent: PartName
    # Its position in the parent's frame.
    offset: Vector3
    # Its rotation in the parent's frame: w, x, y, z.
    quat: Quaternion


class Joint(Settings):
    """The axis and the limits default to those of its group. The rest is for kinematics."""

    # As in the driver's `JointState` messages.
    name: PartName
    # Lowest and highest. For an endless joint, `[-1000, 1000]`.
    range: Annotated[tuple[float, float], AfterValidator(_lowest_first)]
    # Whether it turns or slides.
    type: Annotated[Literal["revolute", "prismatic"], ANY_CASE] = "revolute"
    # In place of the group's.
    max_speed: PositiveFloat | None = None
    # In place of the group's.
    max_acceleration: PositiveFloat | None = None
    # In place of the group's.
    axis: Axis | None = None
    # The link that it moves. Kinematics need this and the next three.
    link: PartName | None = None
    # An earlier link, which carries that one.
    parent: PartName | None = None
    # The link's position in the parent's frame.
    offset: Vector3 | None = None
    # The link's rotation in the parent's frame: w, x, y, z.
    quat: Quaternion | None = None

    @property
    def placement(self) -> Placement | None:
        if self.link is None or self.parent is None or self.offset is None or self.quat is None:
            return None
        return Placement(link=self.link, parent=self.parent, offset=self.offset, quat=self.quat)


class JointGroup(Settings):
    # What the limiter allows each joint. Choose what is safe, not what the motors can do.
    max_speed: PositiveFloat
    # What the limiter allows each joint.
    max_acceleration: PositiveFloat
    # About or along which each joint moves, in its link's frame.
    axis: Axis | None = None
    # One position for each joint, within its range.
    home: tuple[float, ...]
    # In the order of a joint vector.
    joints: tuple[Joint, ...] = Field(max_length=64)

    @model_validator(mode="after")
    def _home_is_within_range(self) -> Self:
        if len(self.home) != len(self.joints):
            raise ValueError(f"home needs one position for each of the {len(self.joints)} joints")
        for joint, angle in zip(self.joints, self.home, strict=True):
            if not joint.range[0] <= angle <= joint.range[1]:
                raise ValueError(f"home puts {joint.name} at {angle}, outside {joint.range}")
        return self

    @property
    def names(self) -> list[str]:
        return [joint.name for joint in self.joints]


class Mimic(Joint):
    """A joint that another drives. It counts for kinematics only, and is in no joint vector."""

    # The hand's joint that drives it.
    follows: PartName
    # Its position is this times that joint's, plus `shift`.
    multiplier: float = 1.0
    # Its position when that joint is at zero.
    shift: float = 0.0


class Finger(Settings):
    # Your own name for it.
    name: Name
    # Its last link.
    link: str
    # The tip's position in that link.
    tip: Vector3
    # The joints that close it, and how far each goal goes on after a guiding hand's closing push.
    squeeze: dict[str, PositiveFloat]


class Hand(JointGroup):
    # The palm, whose parent is the flange. Kinematics need it.
    mount: Placement | None = None
    # Their tips are kept in the workspace.
    fingers: tuple[Finger, ...] = ()
    # Joints without a motor. They are in no joint vector.
    mimics: tuple[Mimic, ...] = Field(default=(), max_length=64)


NO_HAND = Hand(max_speed=1, max_acceleration=1, home=(), joints=())


class Topics(Settings):
    # Measured positions.
    joint_states: Topic = "/joint_states"
    # Commanded positions, after the limiter.
    joint_commands: Topic = "/joint_commands"
    # What policies and teleoperation ask for.
    joint_targets: Topic = "/joint_targets"
    # The flange's pose, if there are kinematics.
    tool_pose: Topic = "/tool_pose"


class Box(Settings):
    # The corner with the least x, y and z.
    lower: Vector3
    # The opposite corner.
    upper: Vector3

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if any(low >= high for low, high in zip(self.lower, self.upper, strict=True)):
            raise ValueError("lower must be below upper along x, y and z")
        return self


class Robot(Settings):
    """Without a `base_link` it has no kinematics. Without a `hand`, that group has no joints."""

    # A skill runs only on a robot of the name that it was trained with.
    name: Name
    # Ticks a second: how often the robot gets a new target.
    rate_hz: float = Field(ge=1, le=1000)
    # The fixed link, which may be `world`. Giving it turns kinematics on.
    base_link: str = ""
    # Topics by name. The first one's pictures time the frames. A topic that ends in `/compressed`
    # carries JPEG or PNG.
    cameras: dict[Name, Topic] = Field(min_length=1, max_length=8)
    # The cameras that move with the tool. By default, those with "wrist" in their names.
    wrist_cameras: Annotated[tuple[Name, ...], ONE_OR_MORE] | None = None
    # By camera, the part of its picture that skills see.
    framing: dict[Name, Framing] = Field(default_factory=dict)
    # Otherwise the recorder stores pictures of 320 pixels or more a side as JPEG.
    record_raw_pictures: bool = False
    # The names of the joints' topics.
    topics: Topics = Topics()
    # The box, in the base frame, in which the flange and the fingertips stay. Kinematics need it.
    workspace: Box | None = None
    # Of the flange.
    max_tool_speed: PositiveFloat = 0.8
    # A group of at least one joint.
    arm: JointGroup
    # An optional second group. Its joints may stay short of their commands, as when they grip.
    hand: Hand = NO_HAND
    # Where the tool is, if not at the origin of the arm's last link.
    flange: Placement | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_urdf(cls, content: Any, about: ValidationInfo) -> Any:
        if not (isinstance(content, dict) and "urdf" in content):
            return content
        from skillweave_core.urdf_reading import with_urdf  # few robots need it

        return with_urdf(
            content, about.context.parent if isinstance(about.context, Path) else Path()
        )

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if not self.arm.joints:
            raise ValueError("give the arm at least one joint")
        require_unique(self.joint_names + [mimic.name for mimic in self.hand.mimics], "joint")
        require_unique([finger.name for finger in self.hand.fingers], "finger")
        self._require_own_topics()
        for key in ("wrist_cameras", "framing"):
            if unknown := set(getattr(self, key) or ()) - set(self.cameras):
                raise ValueError(f"{key} names {sorted(unknown)}, which cameras does not list")
        if self.has_kinematics:
            self._require_one_tree()
        elif self.workspace or self.placements or self.hand.fingers:
            raise ValueError("links, fingers and a workspace need kinematics; give base_link")
        self._require_metres_and_radians()
        return self

    def _require_own_topics(self) -> None:
        users: dict[str, str] = {}
        cameras = [(f"the camera {name}", topic) for name, topic in self.cameras.items()]
        for user, topic in [*cameras, *self.topics]:
            if users.setdefault(topic, user) != user:
                raise ValueError(f"{users[topic]} and {user} share {topic}; give each its own")

    def _require_metres_and_radians(self) -> None:
        for key, group in (("arm", self.arm), ("hand", self.hand)):
            for joint in group.joints:
                ceilings, name = units.JOINT_CEILINGS[key, joint.type], joint.name
                ceilings.require_range(f"the range of {name}", joint.range)
                ceilings.require_speed(
                    f"max_speed of {name if joint.max_speed else f'the {key}'}",
                    joint.max_speed or group.max_speed,
                )
                ceilings.require_acceleration(
                    f"max_acceleration of {name if joint.max_acceleration else f'the {key}'}",
                    joint.max_acceleration or group.max_acceleration,
                )
                units.LINK_OFFSETS[key].require(f"the offset of {name}", joint.offset or ())
        units.TOOL_SPEED.require("max_tool_speed", [self.max_tool_speed])
        if self.workspace:
            units.WORKSPACE.require("the workspace", self.workspace.lower + self.workspace.upper)
        if self.hand.mount:
            units.LINK_OFFSETS["hand"].require("the offset of the mount", self.hand.mount.offset)
        for finger in self.hand.fingers:
            units.LINK_OFFSETS["hand"].require(f"the tip of {finger.name}", finger.tip)
            for joint in self.hand.joints:
                squeeze = finger.squeeze.get(joint.name, 0.0)
                units.SQUEEZES[joint.type].require(f"the squeeze of {joint.name}", [squeeze])

    def _require_one_tree(self) -> None:
        if self.workspace is None or (self.has_hand and self.hand.mount is None):
            raise ValueError("with base_link, also give the workspace, and the mount of any hand")
        for joint, group in self.moving_joints:
            if joint.placement is None or (joint.axis or group.axis) is None:
                raise ValueError(f"give {joint.name} a link, parent, offset, quat and axis")
        for mimic in self.hand.mimics:
            if mimic.follows not in self.hand.names:
                raise ValueError(f"{mimic.name} must follow one of {self.hand.names}")
        links = [self.base_link]
        for placement in self.placements:
            if placement.parent not in links:
                raise ValueError(f"list the parent {placement.parent} before {placement.link}")
            links.append(placement.link)
        require_unique(links, "link")
        if WORLD in links[1:]:
            raise ValueError(f"only base_link can be {WORLD}; give the moving link another name")
        for finger in self.hand.fingers:
            if finger.link not in links or not set(finger.squeeze) <= set(self.hand.names):
                raise ValueError(f"finger {finger.name} names a link or joint that is not listed")

    @property
    def period(self) -> float:
        return 1 / self.rate_hz

    @property
    def camera_rate_hz(self) -> float:
        """What is asked of the cameras. Few keep up with a faster robot, and none has to."""
        return min(self.rate_hz, VIDEO_RATE_HZ)

    def time_limit(self, seconds: float) -> float:
        """A limit that suits streams of 30 Hz or more, lengthened for a slower robot's."""
        return seconds * VIDEO_RATE_HZ / self.camera_rate_hz

    @property
    def has_hand(self) -> bool:
        return bool(self.hand.joints)

    @property
    def has_kinematics(self) -> bool:
        return bool(self.base_link)

    @property
    def has_wrist_camera(self) -> bool:
        return any(map(self.is_on_wrist, self.cameras))

    def is_on_wrist(self, camera: str) -> bool:
        named = self.wrist_cameras
        return "wrist" in camera.lower() if named is None else camera in named

    def framed(self, camera: str, picture: Pixels) -> Pixels:
        """A camera's image or a stored mask, as skills see it."""
        return self.framing[camera].of(picture) if camera in self.framing else picture

    def require_kinematics(self, purpose: str) -> None:
        """`purpose` begins the error's sentence, as in "Teleoperation"."""
        if not self.has_kinematics:
            raise SkillWeaveError(
                f"{purpose} needs kinematics, which the robot {self.name} lacks. Give its file a "
                "base_link and a workspace, and each joint its link, parent, offset and quat."
            )

    @property
    def placements(self) -> list[Placement]:
        """Every link but the base, parents first."""
        arm, hand = ([joint.placement for joint in g.joints] for g in (self.arm, self.hand))
        mimics = [mimic.placement for mimic in self.hand.mimics]
        return [*filter(None, [*arm, self.flange, self.hand.mount, *hand, *mimics])]

    @property
    def moving_joints(self) -> list[tuple[Joint, JointGroup]]:
        """With their groups, and with those that only mimic another."""
        own = [(joint, group) for group in (self.arm, self.hand) for joint in group.joints]
        return own + [(mimic, self.hand) for mimic in self.hand.mimics]

    @property
    def tool_link(self) -> str:
        """The flange, whose pose is the end-effector pose."""
        self.require_kinematics("The tool's pose")
        return self.hand.mount.parent if self.hand.mount else self.placements[-1].link

    @property
    def mount(self) -> Placement:
        """Where the hand sits on the flange."""
        if self.hand.mount is None:
            raise SkillWeaveError(f"The robot {self.name} has no hand. Give it one, with a mount.")
        return self.hand.mount

    @property
    def workspace_corners(self) -> Floats:
        """The lowest and the highest, (2, 3) in metres. Without a workspace, at infinity."""
        if self.workspace is None:
            return np.outer((-np.inf, np.inf), np.ones(3))
        return np.array([self.workspace.lower, self.workspace.upper])

    @property
    def joints(self) -> tuple[Joint, ...]:
        return self.arm.joints + self.hand.joints

    @property
    def joint_names(self) -> list[str]:
        return self.arm.names + self.hand.names

    @property
    def arm_slice(self) -> slice:
        return slice(0, len(self.arm.joints))

    @property
    def hand_slice(self) -> slice:
        return slice(len(self.arm.joints), len(self.joints))

    @property
    def home(self) -> Floats:
        return np.array(self.arm.home + self.hand.home)

    @property
    def ranges(self) -> Floats:
        """Lowest and highest positions, (2, joints)."""
        return np.array([joint.range for joint in self.joints]).T

    @property
    def max_speeds(self) -> Floats:
        return np.array(
            [j.max_speed or g.max_speed for g in (self.arm, self.hand) for j in g.joints]
        )

    @property
    def max_accelerations(self) -> Floats:
        groups = self.arm, self.hand
        return np.array(
            [j.max_acceleration or g.max_acceleration for g in groups for j in g.joints]
        )

    def per_joint(self, arm: float, hand: float) -> Floats:
        """A joint vector with one value for the arm and another for the hand."""
        return np.repeat([arm, hand], [len(self.arm.joints), len(self.hand.joints)]).astype(float)

    def tolerances(self, arm: float, hand: float) -> Floats:
        """As `per_joint`, for sizes in radians. Prismatic joints get their like in metres."""
        is_prismatic = [joint.type == "prismatic" for joint in self.joints]
        metres = np.clip(np.ptp(self.ranges, axis=0) / 2, 1e-3, METRES_PER_RADIAN)
        return np.asarray(self.per_joint(arm, hand) * np.where(is_prismatic, metres, 1))
