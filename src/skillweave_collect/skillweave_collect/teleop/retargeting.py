"""From MediaPipe's 21 landmarks to the robot's finger joints, angle by angle."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np

from skillweave_collect.teleop.settings import FingerSettings
from skillweave_core.arrays import Floats
from skillweave_core.errors import SkillWeaveError
from skillweave_core.files import staged
from skillweave_core.robot import Hand
from skillweave_core.settings import Settings, load_yaml

WRIST, THUMB, LITTLE = 0, 1, 17
KNUCKLES = {"index": 5, "middle": 9, "ring": 13}
LOST_S = 0.25
POSE_S, SETTLING_S = 3.0, 1.5  # for each calibration pose, and the part of it that does not count
MIN_TRAVEL = 0.2  # rad between the flat hand and the fist
# The filter's cut-off rises with speed: a still hand is steady, and a quick one does not lag.
STILL_CUTOFF_HZ, CUTOFF_HZ_PER_RAD = 1.5, 20.0
POSES = {"flat": "Hold your hand flat, with the thumb out.", "fist": "Make a fist, thumb outside."}


class Calibration(Settings):
    flat: dict[str, float]
    fist: dict[str, float]


def human_angles(landmarks: Floats, side: str) -> dict[str, float]:
    """In radians, wherever the hand points. Bending and spreading to the thumb are positive."""
    forward = _unit(landmarks[KNUCKLES["middle"]] - landmarks[WRIST])
    across = landmarks[KNUCKLES["index"]] - landmarks[LITTLE]
    thumbward = _unit(across - (across @ forward) * forward)
    palmward = np.cross(thumbward, forward) * (1 if side == "right" else -1)
    in_palm_frame = landmarks @ np.array([forward, thumbward, palmward]).T

    angles: dict[str, float] = {}
    for finger, knuckle in KNUCKLES.items():
        bones = _unit(np.diff(in_palm_frame[knuckle : knuckle + 3], axis=0))
        bends = np.diff(np.unwrap([0, *np.arctan2(bones[:, 2], bones[:, 0])]))
        values = [np.arcsin(bones[0, 1]), *bends]
        names = [f"{finger}_{name}" for name in ("spread", "mcp", "pip")]
        angles.update(zip(names, map(float, values), strict=True))
    base, middle, last = _unit(np.diff(in_palm_frame[THUMB : THUMB + 4], axis=0))
    return angles | {
        "thumb_opposition": math.atan2(base[2] + middle[2], base[1] + middle[1]),
        "thumb_reach": float(np.arcsin(middle[0])),
        "thumb_ip": float(np.arccos(np.clip(middle @ last, -1, 1))),
    }


class Retargeter:
    """Calibrates when it first sees a hand, and keeps the result in `file`. Times are seconds."""

    def __init__(self, hand: Hand, settings: FingerSettings, file: Path) -> None:
        self._hand = hand
        self._settings = settings
        self._file = file
        self._ranges = np.array([joint.range for joint in hand.joints]).T
        self._calibration: Calibration | None = None
        self._samples: dict[str, list[tuple[float, dict[str, float]]]] = {}
        self._complaint = ""
        self._seen = -math.inf
        self._smoothed = np.array(hand.home)
        with suppress(SkillWeaveError):  # without a usable one, the hand is measured anew
            self._calibration = self._checked(load_yaml(file, Calibration))

    @property
    def is_calibrated(self) -> bool:
        return self._calibration is not None

    def calibrate(self) -> None:
        self._calibration, self._samples = None, {}

    def advice(self, now: float) -> str:
        """What the operator should do, or empty."""
        if abs(now - self._seen) > LOST_S:
            return "Your hand is not in view, so the fingers hold."
        if self._calibration is None:
            return f"{self._complaint}Calibrating. {POSES[next(reversed(self._samples), 'flat')]}"
        return ""

    def goal(self, now: float) -> Floats | None:
        """The hand's joints, or None while they should hold."""
        return None if self.advice(now) else self._smoothed

    def hear(self, landmarks: Floats, now: float) -> None:
        if landmarks.shape != (21, 3):
            return
        with np.errstate(invalid="ignore", divide="ignore"):
            angles = human_angles(landmarks, self._settings.operator_hand)
        if not np.isfinite(list(angles.values())).all():
            return
        elapsed, self._seen = abs(now - self._seen), now  # the clock may be set back
        if self._calibration is None:
            self._measure(angles, now, was_lost=elapsed > LOST_S)
            elapsed = LOST_S
        if self._calibration is not None:
            change = self._mapped(angles, self._calibration) - self._smoothed
            cutoff = STILL_CUTOFF_HZ + CUTOFF_HZ_PER_RAD * np.abs(change)
            self._smoothed = self._smoothed - change * np.expm1(-2 * np.pi * cutoff * elapsed)

    def _mapped(self, angles: dict[str, float], calibration: Calibration) -> Floats:
        joints = np.array(self._hand.home)
        for name, mapping in self._settings.joints.items():
            flat, fist = calibration.flat[mapping.follows], calibration.fist[mapping.follows]
            gain = mapping.gain
            if mapping.fist is not None:
                gain = (mapping.fist - mapping.flat) / (fist - flat)
            joints[self._hand.names.index(name)] = mapping.flat + gain * (
                angles[mapping.follows] - flat
            )
        return np.asarray(joints.clip(*self._ranges))

    def _measure(self, angles: dict[str, float], now: float, was_lost: bool) -> None:
        pose = next(reversed(self._samples), "flat")
        samples = self._samples.setdefault(pose, [])
        if was_lost:
            samples.clear()
        samples.append((now, angles))
        if now - samples[0][0] < POSE_S:
            return
        if pose == "flat":
            self._samples["fist"] = []
            return
        medians = {name: _settled_median(taken) for name, taken in self._samples.items()}
        self._samples = {}
        try:
            self._calibration, self._complaint = self._checked(Calibration(**medians)), ""
        except SkillWeaveError as error:
            self._complaint = f"{error} "
            return
        with staged(self._file) as draft:
            draft.write_text(self._calibration.model_dump_json(), encoding="utf-8")

    def _checked(self, calibration: Calibration) -> Calibration:
        for mapping in self._settings.joints.values():
            flat, fist = (pose.get(mapping.follows) for _, pose in calibration)
            if (
                flat is None
                or fist is None
                or (mapping.fist is not None and fist - flat < MIN_TRAVEL)
            ):
                raise SkillWeaveError(f"Your {mapping.follows} hardly bent. Face the camera.")
        return calibration


def _settled_median(samples: list[tuple[float, dict[str, float]]]) -> dict[str, float]:
    settled = [angles for time, angles in samples if time >= samples[0][0] + SETTLING_S]
    return {name: float(np.median([angles[name] for angles in settled])) for name in settled[0]}


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
