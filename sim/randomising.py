"""Random finishes, clutter and light, which every generator of training frames shares."""

import math
from dataclasses import replace

import numpy as np

from ..assets import meshes
from ..assets.textures import training_texture
from ..assets.visual import Material, Visual
from ..core.arrays import Array, Pose
from .render.scene import Lighting


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def random_material(rng: np.random.Generator) -> Material:
    return Material(
        color=(0.9, 0.9, 0.9), specular=rng.uniform(0, 0.3), texture=training_texture(rng)
    )


def random_solid(rng: np.random.Generator, size: Array, X: Pose) -> Visual:
    if rng.random() < 0.5:
        mesh = meshes.box(size)
    else:
        mesh = meshes.cylinder(size[0] / 2, size[2], sections=int(rng.choice([6, 8, 20])))
    return meshes.painted(random_material(rng), meshes.moved(mesh, X), tile_m=rng.uniform(0.1, 1))


def refinished(rng: np.random.Generator, visual: Visual, spread: float) -> Visual:
    old = visual.material
    r, g, b = np.clip(
        old.color * np.exp(spread * (rng.normal() + 0.3 * rng.normal(size=3))), 0, 0.95
    )
    material = Material(
        color=(r, g, b),
        specular=old.specular * rng.uniform(0, 2),
        shininess=old.shininess * log_uniform(rng, 0.4, 2.5),
        texture=None if old.texture is None else training_texture(rng),
    )
    return replace(visual, material=material)


def tinted_lighting(rng: np.random.Generator, to_sun: Array) -> Lighting:
    def tinted(level: float) -> tuple[float, float, float]:
        r, g, b = level * rng.uniform(0.8, 1.2, 3)
        return r, g, b

    x, y, z = to_sun
    return Lighting(
        direction=(x, y, z),
        sun=tinted(rng.uniform(0.1, 1.1)),
        ambient=tinted(rng.uniform(0.2, 0.55)),
        ground=tinted(rng.uniform(0.12, 0.45)),
        sky=tinted(rng.uniform(0.2, 0.9)),
    )
