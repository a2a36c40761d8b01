"""The bricks of MBZIRC 2020's second challenge, with the paper's yellow plate.

A brick's frame B is at its centre, with x along its length and z out through the plate.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..body import Vector

type Color = Literal["red", "green", "blue"]

WIDTH_M = HEIGHT_M = 0.2
PLATE_M = (0.25, 0.15)  # Along x and y, centred on the top face and flush with it.
FRICTION = 0.8  # An estimate, for painted foam.


@dataclass(frozen=True)
class BrickKind:
    color: Color
    length_m: float
    mass_kg: float
    albedo: Vector

    @property
    def size_m(self) -> Vector:
        return self.length_m, WIDTH_M, HEIGHT_M


KINDS: Mapping[Color, BrickKind] = {
    "red": BrickKind("red", 0.3, 1.0, (0.55, 0.035, 0.03)),
    "green": BrickKind("green", 0.6, 1.0, (0.04, 0.36, 0.07)),
    "blue": BrickKind("blue", 1.2, 1.5, (0.03, 0.11, 0.55)),
}
COLORS = tuple(KINDS)
