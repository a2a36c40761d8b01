"""Gaussian noise for fast sensors."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array


def noise_rows(rng: np.random.Generator, bias: ArrayLike, sigma: ArrayLike) -> Iterator[Array]:
    """One row for each reading, drawn in blocks, since a draw costs more than the reading."""
    while True:
        yield from rng.normal(np.asarray(bias), np.asarray(sigma), (256, np.size(bias)))
