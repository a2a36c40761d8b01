"""What surrounds the bricks in training frames: floors, walls, mats and look-alikes."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from trimesh import Trimesh

from ...assets import meshes
from ...assets.bricks.brick import COLORS, KINDS
from ...assets.materials import ORANGE, WHITE, YELLOW
from ...assets.textures import SIZE, training_texture
from ...assets.visual import Material, Visual
from ...core.arrays import Image
from ..randomising import log_uniform, refinished

_MAGENTA = Material(color=(0.55, 0.04, 0.45))
_WOOD = Material(color=(0.34, 0.24, 0.14))
_NO_BRICKS_COLORS = (ORANGE, YELLOW, WHITE, _MAGENTA, _WOOD, Material(color=(0.1, 0.1, 0.1)))


def backdrop_texture(rng: np.random.Generator) -> Image:
    """An abstract pattern, from garish to nearly plain, with grain and perhaps ruled lines."""
    pattern: NDArray[np.floating] = training_texture(rng).astype(np.float32)
    grey = pattern.mean(axis=2, keepdims=True)
    pattern = grey + (pattern - grey) * rng.choice([1.0, rng.uniform(0, 0.6)], p=(0.12, 0.88))
    base = rng.uniform(50, 230) * rng.uniform(rng.choice([0.9, 0.85, 0.6]), 1, 3)
    pattern = base + (pattern - base) * rng.choice([1.0, rng.uniform(0, 0.5)])
    cells = int(rng.choice([32, 128, SIZE]))
    grain = cv2.resize(rng.normal(1, rng.uniform(0, 0.15) ** 1.2, (cells, cells)), (SIZE, SIZE))
    pattern *= grain[..., None]
    if rng.random() < 0.3:
        rows, columns = rng.integers(12, 128, 2)
        pattern[::rows] = pattern[:, ::columns] = rng.uniform(20, 240)
    return np.asarray(pattern.clip(0, 255), np.uint8)


def floor(rng: np.random.Generator) -> Visual:
    return _backdrop(rng, meshes.box((80, 80, 0.01), (0, 0, -0.005)), log_uniform(rng, 0.7, 8))


def hall_wall(rng: np.random.Generator) -> Visual:
    """At the origin, facing -x. A camera behind it sees through it."""
    height = rng.uniform(1, 5)
    slab = meshes.box((0.1, 40, height), (0, 0, height / 2))
    face = Trimesh(slab.vertices, slab.faces[slab.face_normals[:, 0] < -0.5], process=False)
    return _backdrop(rng, face, log_uniform(rng, 1, 6))


def mat(rng: np.random.Generator) -> Visual:
    finish = _MAGENTA if rng.random() < 0.7 else _NO_BRICKS_COLORS[rng.integers(3)]
    slab = meshes.box((rng.uniform(2, 4.5), rng.uniform(0.3, 0.6), 0.004))
    return refinished(rng, meshes.painted(finish, slab, casts_shadow=False), 0.3)


def board(rng: np.random.Generator, length_m: float) -> Visual:
    plank = meshes.box((length_m, rng.uniform(0.21, 0.28), 0.02), (0, 0, -0.01))
    return refinished(rng, meshes.painted(_WOOD, plank), 0.4)


def look_alike(rng: np.random.Generator) -> Visual:
    """It has a brick's colour or a brick's shape, or neither. It stands on the origin."""
    if rng.random() < 0.12:
        finish = Material(color=KINDS[COLORS[rng.integers(3)]].albedo, specular=0.2)
        radius, height = rng.uniform(0.06, 0.3), rng.uniform(0.4, 1.1)
        profile = [(radius, 0), (radius * rng.choice([0.15, 1]), height), (0, height)]
        return refinished(rng, meshes.painted(finish, meshes.lathe(profile, sections=14)), 0.5)
    finish = _NO_BRICKS_COLORS[rng.integers(len(_NO_BRICKS_COLORS))]
    if rng.random() < 0.25:
        finish = replace(WHITE, texture=backdrop_texture(rng))
    x, y, z = (log_uniform(rng, 0.12, 1.1) for _ in range(3))
    up = (0, 0, z / 2)
    solid = meshes.box((x, y, z), up) if rng.random() < 0.7 else meshes.cylinder(x / 3, z, up)
    visual = meshes.painted(finish, solid)
    return visual if finish.texture is not None else refinished(rng, visual, 0.3)


def _backdrop(rng: np.random.Generator, mesh: Trimesh, tile_m: float) -> Visual:
    finish = Material(color=(1, 1, 1), specular=rng.uniform(0, 0.15), texture=backdrop_texture(rng))
    return meshes.painted(finish, mesh, tile_m=tile_m, casts_shadow=False)
