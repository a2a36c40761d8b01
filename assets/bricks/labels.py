"""A frame of bricks with its masks, as the simulator hands it to perception."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Image

type Labels = NDArray[np.uint8]  # Height x width x 3; 0 in all three where there is no brick.
NUMBER, COLOR, PLATE = range(3)  # The brick's number; 1 red, 2 green or 3 blue; 1 on its plate.


@dataclass(frozen=True)
class MaskedFrame:
    rgb: Image
    labels: Labels
    follows: bool = False  # It comes just after the frame before it, with the same numbers.
