"""A training frame, as the simulator hands it to perception."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Image


@dataclass(frozen=True)
class LabelledFrame:
    rgb: Image
    points_px: Array  # (n, 2)
    seen: NDArray[np.bool_]  # Per point; all false where the part is absent.
