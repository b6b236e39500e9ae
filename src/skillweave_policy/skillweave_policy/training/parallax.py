"""How an object moves in a wrist camera's picture when the tool does, learnt from demonstrations.

Through a pinhole, a mask's centroid (x, y) and size s make (x/s, y/s, 1/s) proportional to where
the object is before the camera. A step of the tool changes that vector by one fixed matrix, for as
long as the object stays where it is in the room. So no camera has to be calibrated.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from skillweave_core.arrays import Floats

GAP_S = 0.4  # between two pictures that are compared
LEAST_SIZE, NOISE = 0.015, 0.01  # of a mask, and of its centroid, in the units of its geometry
SIZE_WEIGHT = 0.3  # fingers and the picture's edge change a size far more than a centroid
ROUNDS, RIDGE = 6, 1e-7
LEAST_EVIDENCE, LEAST_EXPLAINED, LEAST_PAIRS = 0.05, 0.6, 50


@dataclass(frozen=True)
class Parallax:
    """`response` (3, 3) takes a step in the tool's frame, in metres, to that change.

    `is_free` (rows,) says where the object was seen to stay put, and so was not in the hand.
    """

    response: Floats
    is_free: NDArray[np.bool_]


def fit_parallax(
    geometry: Floats, tool: Floats, position: NDArray[np.int64], rate_hz: float
) -> Parallax:
    """From one mask's geometry (rows, 6), with a `Dataset`'s columns.

    The object is never free if the tool's motion does not explain the mask's.
    """
    gap = max(1, round(GAP_S * rate_hz))
    is_seen = geometry[:, 1] > LEAST_SIZE
    first = np.flatnonzero(is_seen[:-gap] & is_seen[gap:] & (position[gap:] >= gap))
    unknown = Parallax(np.zeros((3, 3)), np.zeros(len(position), bool))
    if len(first) < LEAST_PAIRS:
        return unknown
    terms, changes = _equations(geometry, tool, first, first + gap)
    moved = np.square(changes).sum(axis=1)
    weights = 1.0 * (moved > np.median(moved))
    for _ in range(ROUNDS):
        weighted = (terms * weights[:, None, None]).reshape(-1, terms.shape[2])
        gram = weighted.T @ terms.reshape(weighted.shape) + RIDGE * np.eye(terms.shape[2])
        solution = np.linalg.solve(gram, weighted.T @ changes.ravel())
        missed = np.square(changes - terms @ solution).sum(axis=1)
        # An object in the hand stands still in the picture, whatever the tool does.
        evidence = np.zeros(len(position))
        evidence[first + gap // 2] = np.log((moved + NOISE**2) / (missed + NOISE**2))
        episodes = np.split(evidence, np.flatnonzero(position == 0)[1:])
        is_free = np.concatenate([gaussian_filter1d(e, gap) for e in episodes]) > LEAST_EVIDENCE
        weights = is_free[first + gap // 2] / (1 + missed / (2 * NOISE) ** 2)
    if weights.sum() < LEAST_PAIRS or weights @ missed > (1 - LEAST_EXPLAINED) * (weights @ moved):
        return unknown
    return Parallax(solution[:18].reshape(3, 6)[:, :3], is_free & is_seen)


def _equations(
    geometry: Floats, tool: Floats, first: NDArray[np.int64], second: NDArray[np.int64]
) -> tuple[Floats, Floats]:
    """Terms (pairs, 3, 27) whose sum gives the changes (pairs, 3) of x, y and the size's logarithm.

    The first 18 unknowns are the response to the tool's twist. The rest pan and roll the picture.
    """
    axes = tool[:, 3:].reshape(-1, 2, 3)
    turned = Rotation.from_matrix(np.dstack([*axes.swapaxes(0, 1), np.cross(*axes.swapaxes(0, 1))]))
    step = turned[first].inv().apply(tool[second, :3] - tool[first, :3])
    turn = (turned[first].inv() * turned[second]).as_rotvec()
    size, x, y = ((geometry[first] + geometry[second]) / 2)[:, 1:4].T
    one, zero = np.ones_like(x), np.zeros_like(x)
    by_twist = size * np.array([[one, zero, -x], [zero, one, -y], [zero, zero, -SIZE_WEIGHT * one]])
    by_turn = np.array([[one, zero, y], [zero, one, -x], [zero, zero, zero]])
    terms = [
        np.einsum("eup,pm->peum", factors, motion).reshape(len(x), 3, -1)
        for factors, motion in ((by_twist, np.hstack([step, turn])), (by_turn, turn))
    ]
    grown = SIZE_WEIGHT * np.log(geometry[second, 1] / geometry[first, 1])
    return np.dstack(terms), np.column_stack([(geometry[second] - geometry[first])[:, 2:4], grown])
