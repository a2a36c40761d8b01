"""Solids built with trimesh, and their conversion to what cameras draw."""

import math
from collections.abc import Sequence

import mapbox_earcut
import numpy as np
import trimesh
from numpy.typing import ArrayLike
from trimesh import Trimesh

from ..core.arrays import Array, Pose
from ..core.pose import placed, transform
from .visual import Material, Visual

CREASE_RAD = math.radians(35)  # Faces that meet at a sharper angle keep a hard edge.
ORIGIN = (0.0, 0.0, 0.0)
ALONG_X, ALONG_Y = (0.0, 90.0, 0.0), (-90.0, 0.0, 0.0)  # Turn a shape's z axis to that axis.


def moved(mesh: Trimesh, X: Pose) -> Trimesh:
    return Trimesh(transform(X, mesh.vertices), mesh.faces, process=False)


def box(size: ArrayLike, at: ArrayLike = ORIGIN, rpy_deg: ArrayLike = ORIGIN) -> Trimesh:
    return moved(trimesh.creation.box(size), placed(at, rpy_deg))


def lathe(
    profile: ArrayLike, at: ArrayLike = ORIGIN, rpy_deg: ArrayLike = ORIGIN, sections: int = 24
) -> Trimesh:
    """Revolves (radius, z) points, listed with the solid on their left, about z."""
    mesh = trimesh.creation.revolve(np.asarray(profile), sections=sections, process=False)
    return moved(mesh, placed(at, rpy_deg))


def cylinder(
    radius: float,
    length: float,
    at: ArrayLike = ORIGIN,
    rpy_deg: ArrayLike = ORIGIN,
    sections: int = 24,
    bevel: float = 0.0,
) -> Trimesh:
    half = length / 2
    profile = [(0, -half), (radius - bevel, -half), (radius, bevel - half)]
    profile += [(radius, half - bevel), (radius - bevel, half), (0, half)]
    return lathe(list(dict.fromkeys(profile)), at, rpy_deg, sections)


def hull(*meshes: Trimesh) -> Trimesh:
    solid: Trimesh = trimesh.convex.convex_hull(np.concatenate([mesh.vertices for mesh in meshes]))
    return solid


def extrude(outline: ArrayLike, z0: float, z1: float, holes: Sequence[ArrayLike] = ()) -> Trimesh:
    rings = [np.asarray(ring, dtype=float) for ring in (outline, *holes)]
    points = np.concatenate(rings)
    ends = np.cumsum([len(ring) for ring in rings], dtype=np.uint32)
    faces = mapbox_earcut.triangulate_float64(points, ends).reshape(-1, 3)
    solid = trimesh.creation.extrude_triangulation(points, faces.astype(int), z1 - z0)
    return moved(solid, placed((0, 0, z0)))


def loft(rings: Array) -> Trimesh:
    """A skin over closed rings of shape (rings, points, 3), each anticlockwise about the next."""
    count, points = rings.shape[:2]
    index = np.arange(count * points).reshape(count, points)
    a, d = index[:-1].ravel(), index[1:].ravel()
    b, c = np.roll(index, -1, 1)[:-1].ravel(), np.roll(index, -1, 1)[1:].ravel()
    faces = np.concatenate([np.stack([a, b, c], 1), np.stack([a, c, d], 1)])
    return Trimesh(rings.reshape(-1, 3), faces, process=False)


def arc(radius: float, start_rad: float, end_rad: float, points: int) -> Array:
    angle = np.linspace(start_rad, end_rad, points)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)


def painted(
    material: Material, *meshes: Trimesh, tile_m: float = 1.0, casts_shadow: bool = True
) -> Visual:
    """Meshes as one visual, smooth except at creases. A texture repeats every `tile_m`."""
    corners = np.concatenate([np.asarray(mesh.vertices)[mesh.faces] for mesh in meshes])
    scaled = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    keep = np.linalg.norm(scaled, axis=1) > 1e-12
    corners, scaled = corners[keep], scaled[keep]
    columns = [corners.reshape(-1, 3), _corner_normals(corners, scaled)]
    if material.texture is not None:
        # Each face takes its texture from the plane that it is most nearly parallel to.
        planes = np.array([(1, 2), (0, 2), (0, 1)])[np.abs(scaled).argmax(axis=1)]
        columns.append(np.take_along_axis(corners, planes[:, None], 2).reshape(-1, 2) / tile_m)
    rows = np.concatenate(columns, axis=1)
    first, faces = trimesh.grouping.unique_rows(rows, digits=6)
    rows = rows[first].astype(np.float32)
    return Visual(
        vertices=rows[:, :3].copy(),
        normals=rows[:, 3:6].copy(),
        uv=rows[:, 6:].copy() if material.texture is not None else None,
        faces=faces.reshape(-1, 3).astype(np.int32),
        material=material,
        casts_shadow=casts_shadow,
    )


def _corner_normals(corners: Array, scaled: Array) -> Array:
    """Per corner, the area-weighted mean normal of the faces that join it smoothly there."""
    _, vertex = trimesh.grouping.unique_rows(corners.reshape(-1, 3), digits=7)
    scaled = np.repeat(scaled, 3, axis=0)
    unit = scaled / np.linalg.norm(scaled, axis=1, keepdims=True)
    # Pair every corner with each corner that shares its vertex.
    order, counts = np.argsort(vertex, kind="stable"), np.bincount(vertex)
    valence, start = counts[vertex], (np.cumsum(counts) - counts)[vertex]
    own = np.repeat(np.arange(len(vertex)), valence)
    other = order[start[own] + np.arange(len(own)) - (np.cumsum(valence) - valence)[own]]
    smooth = np.einsum("ij,ij->i", unit[own], unit[other]) > math.cos(CREASE_RAD)
    total = np.stack([np.bincount(own, scaled[other, axis] * smooth) for axis in range(3)], 1)
    normals: Array = total / np.linalg.norm(total, axis=1, keepdims=True)
    return normals
