"""What stands and lies about in a room."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Image
from ..materials import ANODISED, WHITE
from ..meshes import box, cylinder, lathe, painted
from ..visual import Material, Visual

type Textures = Callable[[np.random.Generator], Image]


@dataclass(frozen=True)
class Piece:
    """Centred on the origin, and resting on z = 0."""

    visuals: Sequence[Visual]
    size: tuple[float, float, float]

    @property
    def radius(self) -> float:
        return math.hypot(*self.size[:2]) / 2


def paint(rng: np.random.Generator) -> Material:
    r, g, b = rng.uniform(0.15, 0.9) ** 2 * rng.uniform(rng.uniform(0.2, 1), 1, 3)
    return Material(color=(r, g, b), specular=rng.uniform(0, 0.2))


def floor(rng: np.random.Generator, textures: Textures, tile_m: float) -> Visual:
    finish = Material(color=(0.9, 0.9, 0.9), specular=rng.uniform(0, 0.12), texture=textures(rng))
    return painted(finish, box((40, 40, 0.01), (0, 0, -0.005)), tile_m=tile_m, casts_shadow=False)


def wall(rng: np.random.Generator, finish: Material) -> Sequence[Visual]:
    """Its face is the plane x = 0. Lamps hang inside the room, so it casts no shadow."""
    height = rng.uniform(0.05, 0.14)
    skirting = box((0.02, 40, height), (0, 0, height / 2))
    return [
        painted(finish, box((0.1, 40, 2.6), (0.05, 0, 1.3)), tile_m=2.0, casts_shadow=False),
        painted(paint(rng), skirting, casts_shadow=False),
    ]


def standing_piece(rng: np.random.Generator) -> Piece:
    kinds = (_carton, _bin, _chair, _lidded_box)
    return kinds[rng.integers(len(kinds))](rng)


def lying_piece(rng: np.random.Generator, thickness: float) -> Piece:
    """A sheet of paper, or a mat with a border: flat enough to drive over."""
    if rng.random() < 0.5:
        size = (0.297, 0.21, 2 * thickness)
        return Piece([painted(WHITE, box(size), casts_shadow=False)], size)
    x, y = rng.uniform(0.25, 0.8, 2)
    size, border = (x, y, 2 * thickness), rng.uniform(0.04, 0.12)
    layers = box(size), box((x - border, y - border, 2 * thickness + 0.0006))
    return Piece([painted(paint(rng), layer, casts_shadow=False) for layer in layers], size)


def _carton(rng: np.random.Generator) -> Piece:
    x, y, z = rng.uniform(0.12, 0.45, 3)
    return Piece([painted(paint(rng), box((x, y, z), (0, 0, z / 2)))], (x, y, z))


def _bin(rng: np.random.Generator) -> Piece:
    radius, height = rng.uniform(0.1, 0.17), rng.uniform(0.25, 0.5)
    profile = [(0, 0), (0.8 * radius, 0), (radius, height), (0.9 * radius, height), (0, 0.05)]
    return Piece(
        [painted(paint(rng), lathe(profile, sections=14))], (2 * radius, 2 * radius, height)
    )


def _chair(rng: np.random.Generator) -> Piece:
    legs = [
        cylinder(0.013, 0.44, (x, y, 0.22), sections=6)
        for x in (-0.18, 0.18)
        for y in (-0.18, 0.18)
    ]
    seat, back = box((0.42, 0.42, 0.04), (0, 0, 0.45)), box((0.03, 0.42, 0.36), (-0.195, 0, 0.65))
    return Piece([painted(ANODISED, *legs), painted(paint(rng), seat, back)], (0.42, 0.42, 0.83))


def _lidded_box(rng: np.random.Generator) -> Piece:
    """Pale with a dark top, and about the size of a dock."""
    x, y, z = rng.uniform((0.12, 0.22, 0.05), (0.3, 0.45, 0.2))
    rim = rng.uniform(0.02, 0.07)
    lid = box((x - rim, y - rim, 0.002), (0, 0, z))
    return Piece([painted(WHITE, box((x, y, z), (0, 0, z / 2))), painted(ANODISED, lid)], (x, y, z))
