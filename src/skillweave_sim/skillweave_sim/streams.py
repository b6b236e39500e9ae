"""Random numbers that a seed gives again."""

import zlib

import numpy as np


def random_stream(purpose: str, *seeds: int) -> np.random.Generator:
    """Streams differ by purpose, so no seed gives a rollout the start of a demonstration."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), *seeds])
