"""Writes the example's meshes into a folder: a seven-pin charging socket and its plug, in mm.

They look like a car's, but every dimension is an estimate and they conform to no standard.
"""

import math
import sys
from pathlib import Path

import numpy as np
import trimesh

from ...core.arrays import Array
from ..meshes import arc, box, extrude

_POWER = ((0, 0), (-16, 0), (16, 0), (-8, -13.9), (8, -13.9))
_SIGNAL = ((-8, 11.2), (8, 11.2))


def _circle(radius: float, at: tuple[float, float]) -> Array:
    return arc(radius, 0, math.tau, 25)[:-1] + at


def _flat_topped(radius: float, top: float) -> Array:
    corner = math.asin(top / radius)
    return arc(radius, math.pi - corner, math.tau + corner, 48)


def _joined(solids: list[trimesh.Trimesh]) -> trimesh.Trimesh:
    joined = trimesh.util.concatenate(solids)
    assert isinstance(joined, trimesh.Trimesh)
    return joined


def socket() -> trimesh.Trimesh:
    screws = [_circle(2.75, (x, y)) for x in (-30, 30) for y in (-30, 30)]
    pins = [*(_circle(4.6, at) for at in _POWER), *(_circle(3.2, at) for at in _SIGNAL)]
    plate = 37.5 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return _joined(
        [
            extrude(plate, -20, -15, [*screws, _flat_topped(32, 24.5)]),
            extrude(_flat_topped(32, 24.5), -20, 0, [_flat_topped(28.5, 21)]),
            extrude(_flat_topped(24, 16.8), -20, 0, pins),
            extrude(plate, -24, -20),
        ]
    )


def plug() -> trimesh.Trimesh:
    pins = [extrude(_circle(2.2, (-x, y)), -18, -3) for x, y in (*_POWER, *_SIGNAL)]
    return _joined(
        [
            extrude(_flat_topped(27.8, 20.3), -18, 0, [_flat_topped(24.7, 17.5)]),
            extrude(_flat_topped(31, 23.5), -60, -18),
            box((36, 40, 50), (0, -4, -85)),
            *pins,
        ]
    )


if __name__ == "__main__":
    for make in (socket, plug):
        make().export(Path(sys.argv[1], f"{make.__name__}.stl"))
