"""Named random streams, so that adding one source of noise never changes another."""

import hashlib

import numpy as np


def stream(seed: int, name: str) -> np.random.Generator:
    """The generator of the source `name` in the run with this seed."""
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:16], "little")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(key,)))
