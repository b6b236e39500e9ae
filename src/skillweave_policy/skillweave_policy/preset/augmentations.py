"""The augmentations that a preset can list. Sizes are standard deviations unless they say so.

Angles are in radians. Prismatic joints get their like in metres.
"""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from skillweave_core.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class Relight(Settings):
    """Brighter or darker, and slightly tinted."""

    # As a share.
    brightness: Share = 0.1
    # As a share of each colour.
    tint: Share = 0.03


class Shift(Settings):
    """A random crop, by at most this share of the image's width."""

    # As a share of the image's width.
    most: float = Field(default=0.05, ge=0, le=0.5)


class PaintOutside(Settings):
    """Random blobs anywhere but on the objects. Only with `vision: mask`."""

    # In each picture.
    blobs: int = Field(default=3, ge=0, le=20)


class OtherRoom(Settings):
    """This share of the pictures get blobs, a new texture behind the objects, and another light."""

    # Of the pictures.
    share: Share = 0.5
    # In each picture.
    blobs: int = Field(default=1, ge=0, le=20)
    # As a share of each colour.
    tint: Share = 0.12
    # As a share of the brightness.
    light: Share = 0.3


class MoveCamera(Settings):
    """The whole view shifts, in half-widths of the image, and turns and grows."""

    # In half-widths of the image.
    shift: float = Field(default=0.07, ge=0, le=0.3)
    # About the line of sight.
    turn: float = Field(default=0.05, ge=0, le=0.3)
    # As a share.
    zoom: float = Field(default=0.05, ge=0, le=0.2)


class LoseMasks(Settings):
    # Of the masks, which are emptied.
    share: Share = 0.02


class Blind(Settings):
    """This share of the samples get no learnt visual features. Only with `vision: mask`."""

    # Of the samples.
    share: Share = 0.3


class FeatureNoise(Settings):
    """On the frozen encoder's stored features, as a share of each one's own spread."""

    # As a share of each feature's spread.
    size: NonNegativeFloat = 0.3


class GeometryNoise(Settings):
    """In half-widths of the image: for a large mask, and for one of `tiny_area` or less."""

    # For a large mask.
    large: NonNegativeFloat = 0.002
    # For a tiny mask.
    tiny: NonNegativeFloat = 0.05
    # The share of the image at which a mask is tiny.
    tiny_area: PositiveFloat = 0.0017


class FingerLag(Settings):
    """Guided fingers run ahead of their goals, but driven ones trail them. Only if kinesthetic."""

    # By which the measured fingers are delayed.
    most_ticks: int = Field(default=4, ge=0, le=64)


class StrayCommands(Settings):
    """The committed targets veer off or run at the wrong pace, and the chunk comes back."""

    # How far its targets veer.
    arm: NonNegativeFloat = 0.004
    # How far its targets veer.
    hand: NonNegativeFloat = 0.02
    # As a share of the demonstrated pace.
    pace: NonNegativeFloat = 0.25
    # How slowly the chunk comes back.
    recovery_ticks: PositiveFloat = 6


class TurnArm(Settings):
    """The wrist and elbow turn about the fingertips, and the chunk undoes it. Needs kinematics."""

    # Of the turn.
    angle: NonNegativeFloat = 0.03
    # How slowly the chunk comes back.
    recovery_ticks: PositiveFloat = 10


class SlideScene(Settings):
    """The arm slides over the table with the scene. Needs kinematics and a wrist camera."""

    # Of the slide.
    metres: NonNegativeFloat = 0.03


class MissObject(Settings):
    """In this share of the samples the hand is beside its path, and the chunk comes back first.

    Needs kinematics, a wrist camera and `vision: mask`.
    """

    # Of the samples.
    share: Share = 0.6
    # How far the nearest object moves in the picture, in half-widths.
    shift: NonNegativeFloat = 0.1
    # The largest miss.
    most_metres: NonNegativeFloat = 0.04
    # From this far off, the demonstration goes on at half its pace.
    halting_metres: PositiveFloat = 0.02
    # How slowly the chunk comes back.
    recovery_ticks: PositiveFloat = 10


class MissFingers(Settings):
    """In this share of the samples the fingers are beside their path, and the chunk comes back.

    Only if kinesthetic.
    """

    # Of the samples.
    share: Share = 0.7
    # As a share of each joint's own spread over the demonstrations.
    size: NonNegativeFloat = 0.5
    # How slowly the chunk comes back.
    recovery_ticks: PositiveFloat = 6


class PolicyAugmentations(Settings):
    """In the order applied. Null leaves one out."""

    # A few masks are emptied.
    lose_masks: LoseMasks | None = LoseMasks()
    relight: Relight | None = Relight()
    paint_outside: PaintOutside | None = PaintOutside()
    shift: Shift | None = Shift()
    feature_noise: FeatureNoise | None = FeatureNoise()
    miss_object: MissObject | None = None
    miss_fingers: MissFingers | None = None
    finger_lag: FingerLag | None = FingerLag()
    stray_commands: StrayCommands | None = StrayCommands()
    turn_arm: TurnArm | None = TurnArm()
    slide_scene: SlideScene | None = SlideScene()
    # A mask's place and size are blurred, in half-widths of the image.
    geometry_noise: GeometryNoise | None = GeometryNoise()
    blind: Blind | None = Blind()


class MaskAugmentations(Settings):
    """For the mask predictor and the aligner, and for the pictures from which crops are cut."""

    other_room: OtherRoom | None = OtherRoom()
    relight: Relight | None = Relight()
    move_camera: MoveCamera | None = MoveCamera()
