"""The augmentations that a preset can list. Sizes are standard deviations unless they say so.

Angles are in radians. Prismatic joints get their like in metres.
"""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from skillweave_core.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class Relight(Settings):
    """Brighter or darker, and slightly tinted."""

    brightness: Share = 0.1
    tint: Share = 0.03


class Shift(Settings):
    """A random crop, by at most this share of the image's width."""

    most: float = Field(default=0.05, ge=0, le=0.5)


class PaintOutside(Settings):
    """Random blobs anywhere but on the objects. Only with `vision: mask`."""

    blobs: int = Field(default=3, ge=0, le=20)


class OtherRoom(Settings):
    """This share of the pictures get blobs, other colours around the objects, and another light."""

    share: Share = 0.5
    blobs: int = Field(default=3, ge=0, le=20)
    backdrop: Share = 0.3
    tint: Share = 0.15
    light: Share = 0.2


class LoseMasks(Settings):
    share: Share = 0.02


class Blind(Settings):
    """This share of the samples get no learnt visual features. Only with `vision: mask`."""

    share: Share = 0.3


class FeatureNoise(Settings):
    """On the frozen encoder's stored features, as a share of each one's own spread."""

    size: NonNegativeFloat = 0.3


class GeometryNoise(Settings):
    """In half-widths of the image: for a large mask, and for one of `tiny_area` or less."""

    large: NonNegativeFloat = 0.002
    tiny: NonNegativeFloat = 0.05
    tiny_area: PositiveFloat = 0.0017


class FingerLag(Settings):
    """Guided fingers run ahead of their goals, but driven ones trail them. Only if kinesthetic."""

    most_ticks: int = Field(default=4, ge=0, le=64)


class StrayCommands(Settings):
    """The committed targets veer off or run at the wrong pace, and the chunk comes back."""

    arm: NonNegativeFloat = 0.004
    hand: NonNegativeFloat = 0.02
    pace: NonNegativeFloat = 0.25
    recovery_ticks: PositiveFloat = 6


class TurnArm(Settings):
    """The wrist and elbow turn about the fingertips, and the chunk undoes it. Needs kinematics."""

    angle: NonNegativeFloat = 0.03
    recovery_ticks: PositiveFloat = 10


class SlideScene(Settings):
    """The arm slides over the table with the scene. Needs kinematics and a wrist camera."""

    metres: NonNegativeFloat = 0.03


class PolicyAugmentations(Settings):
    """In the order applied. Null leaves one out."""

    lose_masks: LoseMasks | None = LoseMasks()
    relight: Relight | None = Relight()
    paint_outside: PaintOutside | None = PaintOutside()
    shift: Shift | None = Shift()
    feature_noise: FeatureNoise | None = FeatureNoise()
    finger_lag: FingerLag | None = FingerLag()
    stray_commands: StrayCommands | None = StrayCommands()
    turn_arm: TurnArm | None = TurnArm()
    slide_scene: SlideScene | None = SlideScene()
    geometry_noise: GeometryNoise | None = GeometryNoise()
    blind: Blind | None = Blind()


class MaskAugmentations(Settings):
    other_room: OtherRoom | None = OtherRoom()
    relight: Relight | None = Relight()
    shift: Shift | None = Shift()
