"""What the quadrotor looks down on: the helipad, its look-alikes and the ground."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from trimesh import Trimesh

from ...core.pose import turn_z
from .. import meshes
from ..marker import Marker
from ..materials import YELLOW
from ..textures import ground_texture
from ..visual import Material, Visual

HELIPAD_WIDTH_M = 0.8
PAD_RADIUS = 0.84  # In widths of the letter on it.
GROUND_SIZE_M = 200.0

_PAD = Material(color=(0.05, 0.055, 0.065))
_PAINT = Material(color=(0.75, 0.75, 0.73))
_LAYER_M = 0.001  # Between coats of paint, so that cameras can tell which is on top.
_STROKE = 0.22  # In widths.

# Each sign is some lines through points of the square from -1 to 1.
_Sign = Sequence[Sequence[tuple[float, float]]]
_LEFT, _RIGHT, _BAR = [(-1, -1), (-1, 1)], [(1, -1), (1, 1)], [(-1, 0), (1, 0)]
_H: _Sign = [_LEFT, _RIGHT, _BAR]
_LOOK_ALIKES: dict[str, _Sign] = {
    "A": [[(-1, -1), (0, 1), (1, -1)], [(-0.6, -0.35), (0.6, -0.35)]],
    "E": [[(1, 1), (-1, 1), (-1, -1), (1, -1)], _BAR],
    "F": [[(1, 1), (-1, 1), (-1, -1)], [(-1, 0), (0.5, 0)]],
    "K": [_LEFT, [(1, 1), (-0.7, 0), (1, -1)]],
    "L": [[(-1, 1), (-1, -1), (1, -1)]],
    "M": [[(-1, -1), (-1, 1), (0, -0.2), (1, 1), (1, -1)]],
    "N": [[(-1, -1), (-1, 1), (1, -1), (1, 1)]],
    "T": [[(-1, 1), (1, 1)], [(0, 1), (0, -1)]],
    "U": [[(-1, 1), (-1, -1), (1, -1), (1, 1)]],
    "X": [[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]],
    "cross": [_BAR, [(0, -1), (0, 1)]],
    "frame": [[(-1, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)]],
    "ladder": [_LEFT, _RIGHT, [(-1, 0.6), (1, 0.6)], [(-1, -0.6), (1, -0.6)]],
    "bare": [],
}


def helipad(width_m: float = HELIPAD_WIDTH_M) -> Sequence[Visual]:
    """A square H of that width on a round pad, centred on the origin and lying on z = 0."""
    return _pad("H", width_m)


def distractor(rng: np.random.Generator, width_m: float = HELIPAD_WIDTH_M) -> Sequence[Visual]:
    """The same pad with another sign, or with none. No sign is an H when turned."""
    signs = list(_LOOK_ALIKES)
    return _pad(signs[rng.integers(len(signs))], width_m)


def helipad_marker() -> Marker:
    """The helipad as its detector knows it: the sign is the letter."""
    return Marker(
        name="helipad",
        visuals=helipad(),
        sign_radius_m=HELIPAD_WIDTH_M / math.sqrt(2),
        radius_m=PAD_RADIUS * HELIPAD_WIDTH_M,
        symmetric=True,
        look_alike=distractor,
    )


def ground(rng: np.random.Generator) -> Sequence[Visual]:
    """Strips of three surfaces at z = 0, a few metres wide near the origin."""
    surfaces = [Material(color=(1, 1, 1), texture=ground_texture(rng)) for _ in range(3)]
    inner = np.cumsum(rng.uniform(2, 10, 8))
    edges = [-GROUND_SIZE_M / 2, *(inner - inner.mean()), GROUND_SIZE_M / 2]
    half, X = GROUND_SIZE_M / 2, turn_z(rng.uniform(0, math.tau))
    strips = [_flat([(a, -half), (b, -half), (b, half), (a, half)], 0) for a, b in pairwise(edges)]
    return [
        meshes.painted(surface, *strips[first::3], tile_m=tile, casts_shadow=False).moved(X)
        for first, (surface, tile) in enumerate(zip(surfaces, rng.uniform(2, 5, 3), strict=True))
    ]


@lru_cache(maxsize=64)
def _pad(name: str, width_m: float) -> Sequence[Visual]:
    sign = _LOOK_ALIKES.get(name, _H)
    rim = meshes.arc(PAD_RADIUS * width_m, 0, math.tau, 33)[:-1]
    coats = [(YELLOW, [_flat(rim, _LAYER_M)]), (_PAD, [_flat(0.92 * rim, 2 * _LAYER_M)])]
    strokes = [_stroke(a, b, width_m) for line in sign for a, b in pairwise(line)]
    if strokes:
        coats.append((_PAINT, strokes))
    return [meshes.painted(paint, *shapes, casts_shadow=False) for paint, shapes in coats]


def _stroke(start: tuple[float, float], end: tuple[float, float], width_m: float) -> Trimesh:
    """A line with square ends, drawn so that an upright one reaches the edge of the sign."""
    a, b = (complex(*point) * (1 - _STROKE) / 2 for point in (start, end))
    half = (b - a) / abs(b - a) * _STROKE / 2
    corners = width_m * (
        np.array([a, b, b, a]) + half * np.array([-1 - 1j, 1 - 1j, 1 + 1j, 1j - 1])
    )
    return _flat(np.column_stack([corners.real, corners.imag]), 3 * _LAYER_M)


def _flat(outline: ArrayLike, z: float) -> Trimesh:
    """A convex, anticlockwise outline, facing up."""
    points = np.asarray(outline, dtype=float)
    fan = [(0, index, index + 1) for index in range(1, len(points) - 1)]
    return Trimesh(np.column_stack([points, np.full(len(points), z)]), fan, process=False)
