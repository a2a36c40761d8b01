"""Reads a user's mesh file as plain triangles, each group with its colour."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from ..core.arrays import Pose
from ..core.errors import InputError
from ..core.images import LINEAR_FROM_SRGB

SUFFIXES = (".stl", ".obj", ".glb", ".gltf", ".ply", ".dae")
MAX_BYTES, MAX_TRIANGLES = 100_000_000, 500_000


@dataclass(frozen=True)
class Piece:
    mesh: trimesh.Trimesh
    color: tuple[float, float, float] | None  # Linear; None where the file gives none.


def read_mesh(path: Path, X: Pose, *, in_metres: bool = False) -> list[Piece]:
    """`X` may scale and mirror. `in_metres` first applies the unit that a DAE file states."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a mesh should end in {', '.join(SUFFIXES)}")
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is not a file of at most {MAX_BYTES:,} bytes")
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        scene = trimesh.load_scene(path)
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
        found = [(X_SM, scene.geometry[name]) for X_SM, name in placed]
    except Exception as error:  # Each format's reader has errors of its own.
        raise InputError(f"{path}: cannot be read as a mesh: {error}") from None
    found = [(X_SM, each) for X_SM, each in found if isinstance(each, trimesh.Trimesh)]
    if not 0 < (count := sum(len(each.faces) for _, each in found)) <= MAX_TRIANGLES:
        raise InputError(f"{path}: has {count:,} triangles; it needs 1 to {MAX_TRIANGLES:,}")
    if in_metres and path.suffix.lower() == ".dae":
        X = X @ np.diag([trimesh.units.unit_conversion(scene.units or "m", "m")] * 3 + [1])
    pieces = []
    for X_SM, each in found:
        mesh = trimesh.Trimesh(each.vertices, each.faces)
        mesh.apply_transform(X @ X_SM)
        mesh.update_faces(mesh.area_faces > 1e-12)
        if mesh.is_watertight and mesh.volume < 0:
            mesh.invert()
        if len(mesh.faces):
            pieces.append(Piece(mesh, _color(each)))
    if not pieces:
        raise InputError(f"{path}: has no triangle of any size; check its unit")
    return pieces


def _color(mesh: trimesh.Trimesh) -> tuple[float, float, float] | None:
    if mesh.visual is None or not mesh.visual.defined:
        return None
    finish: Any = getattr(mesh.visual, "material", mesh.visual)
    codes, picture = finish.main_color[:3], getattr(finish, "image", None)
    color = LINEAR_FROM_SRGB[codes] if picture is None else np.ones(3)
    if isinstance(finish, trimesh.visual.material.PBRMaterial):  # glTF's factor is linear already.
        factor, picture = finish.baseColorFactor, finish.baseColorTexture
        color = np.ones(3) if factor is None else factor[:3] / 255
    if picture is not None:  # A texture is reduced to its mean.
        color = color * LINEAR_FROM_SRGB[np.asarray(picture.convert("RGB").resize((32, 32)))].mean(
            (0, 1)
        )
    r, g, b = map(float, color)
    return r, g, b
