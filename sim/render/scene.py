"""What there is to draw: meshes on moving nodes, and the light."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ...assets.visual import Visual
from ...core.arrays import Array
from ...core.errors import InputError
from .compiling import Buffer
from .lanes import LANES
from .textures import pack_textures

type Triple = tuple[float, float, float]

NORMAL, UV = 3, 6  # Columns of a vertex, after its position.
SPECULAR, SHININESS, TEXTURE = 3, 4, 5  # Columns of a material, after its colour.


@dataclass(frozen=True)
class Item:
    visual: Visual
    node: int  # Which of the poses given to `draw` carries it.
    instance: int  # Its value in the mask.


@dataclass(frozen=True)
class Lighting:
    """In linear RGB, where 1 makes a white surface that faces the light read as white."""

    direction: Triple | Array = (-0.63, 0.53, 0.57)  # Towards the sun, in the world.
    sun: Triple = (0.75, 0.73, 0.68)
    ambient: Triple = (0.30, 0.32, 0.36)  # From above.
    ground: Triple = (0.20, 0.19, 0.18)  # From below.
    sky: Triple = (0.42, 0.55, 0.75)  # Seen where there is nothing.

    def __post_init__(self) -> None:
        if not 0 < math.hypot(*self.direction) < math.inf:
            raise InputError(f"the light needs a direction, not {self.direction}")

    @property
    def to_sun(self) -> Array:
        unit: Array = np.divide(self.direction, math.hypot(*self.direction))
        return unit

    @cached_property
    def table(self) -> Buffer:
        """The rows of `shading.Lights`, in the world."""
        above, below = np.array(self.ambient), np.array(self.ground)
        colors = self.sun, (above + below) / 2, (above - below) / 2, self.sky
        return np.array((self.to_sun, (0, 0, 1), *colors), np.float32)

    def scaled(self, level: float) -> Self:
        def dim(rgb: Triple) -> Triple:
            return rgb[0] * level, rgb[1] * level, rgb[2] * level

        sun, ambient, ground, sky = map(dim, (self.sun, self.ambient, self.ground, self.sky))
        return replace(self, sun=sun, ambient=ambient, ground=ground, sky=sky)


class Surfaces(NamedTuple):
    """What shading reads."""

    vertices: Buffer  # (triangles, 3, 8)
    materials: Buffer  # (items, 6); the texture is its first mip level, or -1.
    texels: Buffer
    mip_levels: Buffer


class Scene:
    """Items packed for drawing. Each item's triangles are padded to whole chunks of 16."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.items = tuple(items)
        visuals = [item.visual for item in self.items]
        self.nodes = np.array([item.node for item in self.items], np.int64)
        self.node_count = int(self.nodes.max(initial=-1)) + 1
        if self.nodes.min(initial=0) < 0:
            raise InputError("a scene's nodes are numbered from 0")
        self.instances = np.array([item.instance for item in self.items], np.int32)
        self.casts_shadow = np.array([visual.casts_shadow for visual in visuals], bool)
        self.first_chunks = np.cumsum([0, *(-(-len(v.faces) // LANES) for v in visuals)])
        self.balls = np.zeros((len(visuals), 4))  # Round each item: x, y, z and radius.

        vertices = np.zeros((self.first_chunks[-1] * LANES, 3, 8), np.float32)
        for index, visual in enumerate(visuals):
            if len(visual.faces):
                table = _vertex_table(visual, index)
                own = vertices[self.first_chunks[index] * LANES :][: len(visual.faces)]
                np.take(table, visual.faces, axis=0, out=own, mode="clip")
                points = table[:, :NORMAL].T.copy()
                centre = (points.min(axis=1) + points.max(axis=1)) / 2
                radius = np.sqrt(np.square(points - centre[:, None]).sum(axis=0).max())
                self.balls[index] = *centre, radius * 1.0001
        by_chunk = vertices.reshape(-1, LANES, 3, 8)[..., :NORMAL].transpose(0, 2, 3, 1)
        self.corners = by_chunk.copy().reshape(-1, 9, LANES)

        materials = [visual.material for visual in visuals]
        images = {id(m.texture): m.texture for m in materials if m.texture is not None}
        texels, mip_levels, firsts = pack_textures(list(images.values()))
        first_level = dict(zip(images, firsts, strict=True))
        rows = [
            (*m.color, m.specular, m.shininess, first_level.get(id(m.texture), -1))
            for m in materials
        ]
        table = np.array(rows, np.float32).reshape(-1, 6)
        self.surfaces = Surfaces(vertices, table, texels, mip_levels)

    def bounds(self, X_AI: Array) -> tuple[Array, Array]:
        """The centres in A and radii of spheres round the items, given their poses in A."""
        return (X_AI[:, :3, :3] @ self.balls[:, :3, None])[..., 0] + X_AI[:, :3, 3], self.balls[
            :, 3
        ]


def _vertex_table(visual: Visual, index: int) -> Buffer:
    count, texture = len(visual.vertices), visual.material.texture
    if visual.faces.min() < 0 or visual.faces.max() >= count:
        raise InputError(f"scene item {index}: a face names a vertex outside 0 to {count - 1}")
    if texture is not None:
        if visual.uv is None:
            raise InputError(f"scene item {index}: a textured mesh needs uv coordinates")
        if texture.dtype != np.uint8 or texture.shape[2:] != (3,) or not texture.size:
            raise InputError(f"scene item {index}: a texture must be uint8, height x width x 3")
    uv = np.zeros((count, 2)) if visual.uv is None else visual.uv
    table = np.concatenate((visual.vertices, visual.normals, uv), axis=1, dtype=np.float32)
    if not np.isfinite(table).all():
        raise InputError(f"scene item {index}: its vertices, normals and uv must be finite")
    return table
