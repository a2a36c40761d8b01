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


def read_mesh(path: Path, X: Pose) -> list[Piece]:
    """`X` may scale and mirror. Textures are reduced to one colour."""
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
    if path.suffix.lower() == ".dae":  # The one format that states its unit.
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
    r, g, b = LINEAR_FROM_SRGB[finish.main_color[:3]]
    return float(r), float(g), float(b)
