"""Procedural surfaces, as RGB (height, width, 3)."""

import cv2
import numpy as np

from skillweave_core.arrays import Floats, Pixels

TABLE_TEXELS, BACKDROP_TEXELS = 768, 512
LIGHT_WOOD, DARK_WOOD = np.array([205, 176, 134]), np.array([150, 112, 76])
WALL_PAINT = np.array([188, 192, 190])


def worn_wood(rng: np.random.Generator) -> Pixels:
    """Planks with a grain, stains and scratches."""
    size, planks = TABLE_TEXELS, 12
    grain = 0.16 * _blotches(rng, size, 6, 150) + 0.08 * _blotches(rng, size, 40, 380)
    tone = 0.4 + grain + np.repeat(rng.normal(0, 0.12, planks), size // planks)
    tone[:, :: size // planks] += 0.5
    stains = 1 - 0.12 * (_blotches(rng, size, 30, 30) - 1).clip(0, None)
    wood = _pixels((LIGHT_WOOD + tone[..., None] * (DARK_WOOD - LIGHT_WOOD)) * stains[..., None])
    for start in rng.integers(size, size=(90, 2)):
        end, colour = start + rng.integers(-25, 25, 2), DARK_WOOD * rng.uniform(0.7, 1.5)
        cv2.line(wood, start.tolist(), end.tolist(), colour.tolist(), 1, cv2.LINE_AA)
    return wood


def shelved_wall(rng: np.random.Generator) -> Pixels:
    """A painted wall with shelves of boxes and binders."""
    size = BACKDROP_TEXELS
    wall = _pixels(WALL_PAINT * (1 + 0.03 * _blotches(rng, size, 24, 24))[..., None])
    for shelf in range(60, size, 64):
        wall[shelf : shelf + 4] = DARK_WOOD / 2
        left = 0
        while left < size:
            width, height = rng.integers((6, 16), (36, 52))
            colour = rng.uniform(50, 200) + rng.uniform(-45, 45, 3)
            wall[shelf - height : shelf, left : left + width] = colour
            left += width + rng.choice((1, 2, 40))
    return wall


def strange_wall(rng: np.random.Generator) -> Pixels:
    """Stripes, checks or blotches in two colours, with discs on top. It never has shelves."""
    size = BACKDROP_TEXELS
    angle, wavelength = rng.uniform(0, np.pi), rng.uniform(16, 120)
    y, x = np.indices((size, size), np.float32) * (2 * np.pi / wavelength)
    stripes = np.sin(x * np.cos(angle) + y * np.sin(angle))
    patterns = stripes, np.sin(x) * np.sin(y), _blotches(rng, size, *rng.integers(6, 40, 2))
    share = (0.5 + patterns[rng.integers(len(patterns))] * rng.uniform(0.5, 4)).clip(0, 1)
    first, second = rng.uniform(15, 240, (2, 3))
    wall = _pixels(first + share[..., None] * (second - first))
    for centre in rng.integers(size, size=(rng.integers(40), 2)):
        colour = rng.uniform(0, 255, 3).tolist()
        cv2.circle(wall, centre.tolist(), int(rng.integers(4, 24)), colour, cv2.FILLED)
    return wall


def _blotches(rng: np.random.Generator, size: int, rows: int, columns: int) -> Floats:
    """Smooth noise (size, size) of about unit spread, with this many features each way."""
    coarse = rng.normal(size=(rows, columns))
    return np.asarray(cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC))


def _pixels(colours: Floats) -> Pixels:
    return colours.clip(0, 255).astype(np.uint8)
