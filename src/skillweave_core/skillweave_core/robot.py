"""The robot file: joints, limits, cameras and topics. Metres, radians and seconds throughout.

Every joint vector in SkillWeave holds the arm's joints and then the hand's, in the file's order.
"""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, StringConstraints, model_validator

from skillweave_core.arrays import Floats
from skillweave_core.settings import Name, Settings, Vector3, require_unique

Topic = Annotated[str, StringConstraints(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")]


class Placement(Settings):
    """Where a link sits in its parent's frame."""

    link: str
    parent: str
    offset: Vector3
    quat: tuple[float, float, float, float]


class Joint(Placement):
    name: str
    range: tuple[float, float]


class JointGroup(Settings):
    max_speed: PositiveFloat
    max_acceleration: PositiveFloat
    axis: Vector3
    home: tuple[float, ...]
    joints: tuple[Joint, ...] = Field(min_length=1, max_length=64)

    @model_validator(mode="after")
    def _home_is_within_range(self) -> Self:
        if len(self.home) != len(self.joints):
            raise ValueError(f"home needs one angle for each of the {len(self.joints)} joints")
        for joint, angle in zip(self.joints, self.home, strict=True):
            if not joint.range[0] <= angle <= joint.range[1]:
                raise ValueError(f"home puts {joint.name} at {angle}, outside {joint.range}")
        return self

    @property
    def names(self) -> list[str]:
        return [joint.name for joint in self.joints]


class Finger(Settings):
    name: Name
    link: str
    tip: Vector3
    squeeze: dict[str, PositiveFloat]


class Hand(JointGroup):
    mount: Placement
    fingers: tuple[Finger, ...] = Field(min_length=1)


class Topics(Settings):
    joint_states: Topic
    joint_commands: Topic
    joint_targets: Topic
    tool_pose: Topic


class Box(Settings):
    lower: Vector3
    upper: Vector3

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if any(low >= high for low, high in zip(self.lower, self.upper, strict=True)):
            raise ValueError("lower must be below upper along x, y and z")
        return self


class Robot(Settings):
    name: Name
    rate_hz: float = Field(ge=10, le=120)
    base_link: str
    cameras: dict[Name, Topic] = Field(min_length=1, max_length=8)
    topics: Topics
    workspace: Box
    max_tool_speed: PositiveFloat = 0.8
    arm: JointGroup
    hand: Hand

    @model_validator(mode="after")
    def _is_one_tree(self) -> Self:
        require_unique(self.joint_names, "joint")
        links = [self.base_link]
        for placement in self.placements:
            if placement.parent not in links:
                raise ValueError(f"list the parent {placement.parent} before {placement.link}")
            links.append(placement.link)
        require_unique(links, "link")
        for finger in self.hand.fingers:
            if finger.link not in links or not set(finger.squeeze) <= set(self.hand.names):
                raise ValueError(f"finger {finger.name} names a link or joint that is not listed")
        return self

    @property
    def period(self) -> float:
        return 1 / self.rate_hz

    @property
    def placements(self) -> list[Placement]:
        """Every link but the base, parents first."""
        return [*self.arm.joints, self.hand.mount, *self.hand.joints]

    @property
    def tool_link(self) -> str:
        """The flange, whose pose is the end-effector pose."""
        return self.hand.mount.parent

    @property
    def joint_names(self) -> list[str]:
        return self.arm.names + self.hand.names

    @property
    def arm_slice(self) -> slice:
        return slice(0, len(self.arm.joints))

    @property
    def hand_slice(self) -> slice:
        return slice(len(self.arm.joints), len(self.arm.joints) + len(self.hand.joints))

    @property
    def home(self) -> Floats:
        return np.array(self.arm.home + self.hand.home)

    @property
    def ranges(self) -> Floats:
        """Lowest and highest angles, (2, joints)."""
        return np.array([joint.range for joint in self.arm.joints + self.hand.joints]).T

    def per_joint(self, arm: float, hand: float) -> Floats:
        """A joint vector with one value for the arm and another for the hand."""
        return np.repeat([arm, hand], [len(self.arm.joints), len(self.hand.joints)]).astype(float)
