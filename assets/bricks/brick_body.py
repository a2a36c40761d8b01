"""A brick as physics and cameras know it."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from trimesh import Trimesh

from .. import meshes
from ..body import Box, Link, box_inertia
from ..visual import Material, Visual
from .brick import FRICTION, HEIGHT_M, KINDS, PLATE_M, Color

_CHAMFER_M = 0.004
# Cameras model no ambient occlusion, so the chamfers that make a joint get a darker finish.
_CHAMFER_SHADE = 0.45
_PLATE = Material(color=(0.78, 0.6, 0.03), specular=0.15, shininess=25)


def brick(name: str, color: Color) -> Sequence[Link]:
    """A free body of one link."""
    kind = KINDS[color]
    link = Link(
        name=name,
        mass=kind.mass_kg,
        inertia=box_inertia(kind.mass_kg, kind.size_m),
        colliders=[Box(kind.size_m)],
        visuals=brick_looks(color),
        friction=FRICTION,
    )
    return [link]


@cache
def brick_looks(color: Color) -> Sequence[Visual]:
    """The faces, the chamfers and, last, the plate."""
    kind = KINDS[color]
    inner = np.subtract(kind.size_m, 2 * _CHAMFER_M)
    solid = meshes.hull(*(meshes.box(inner + 2 * _CHAMFER_M * axis) for axis in np.eye(3)))
    flat, top = np.abs(solid.face_normals).max(axis=1) > 0.99, solid.face_normals[:, 2] > 0.99
    # The top is a frame round the plate: two faces a hair apart would flicker from afar.
    corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) / 2
    rings = np.array(
        [[(*xy, HEIGHT_M / 2) for xy in corners * sides] for sides in (inner[:2], PLATE_M)]
    )
    paint = Material(color=kind.albedo, specular=0.05, shininess=10)
    r, g, b = np.multiply(kind.albedo, _CHAMFER_SHADE)
    return (
        meshes.painted(paint, _part(solid, flat & ~top), meshes.loft(rings)),
        meshes.painted(Material(color=(r, g, b)), _part(solid, ~flat)),
        meshes.painted(_PLATE, Trimesh(rings[1], [(0, 1, 2), (0, 2, 3)], process=False)),
    )


def _part(mesh: Trimesh, chosen: np.ndarray) -> Trimesh:
    return Trimesh(mesh.vertices, mesh.faces[chosen], process=False)
