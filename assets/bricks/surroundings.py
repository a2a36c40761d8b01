"""The building site: a hall or a yard, its obstacles, and the marking of the assembly area."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from ...core.arrays import Array
from ...core.images import LINEAR_FROM_SRGB
from ...core.pose import placed, pose
from ..body import Box, Cylinder, Link, Vector, box_inertia, fixture
from ..facades import facade, paint, smooth_floor
from ..materials import ANODISED, WHITE
from ..meshes import box, lathe, painted
from ..visual import Material, Visual

WALL_HEIGHT_M = 3.5
MAT_WIDTH_M, MAT_MARGIN_M = 0.4, 0.1
MAGENTA = Material(color=(0.6, 0.03, 0.5))
_PANEL_M = 3.5  # About the width of one picture.
_THICK_M = 0.2
_PLASTIC = Material(color=(0.16, 0.17, 0.19), specular=0.1)
_WOOD = Material(color=(0.36, 0.25, 0.13))


def site_light(rng: np.random.Generator, outdoors: bool) -> dict[str, Vector]:
    """The colours of a `Lighting`: sun or overcast outdoors; lamps, warm to cool, indoors."""
    if outdoors:
        clear = rng.uniform(0.1, 1.0)
        sun = 0.8 * clear * np.array((1.0, 0.95, 0.85))
        ambient = (0.68 - 0.3 * clear) * np.array((1 - 0.15 * clear, 1 - 0.08 * clear, 1.0))
        sky = clear * np.array((0.4, 0.55, 0.8)) + (1 - clear) * 0.72
    else:
        warmth = rng.uniform(-0.05, 0.15)
        tint = np.array((1 + warmth / 2, 1.0, 1 - warmth))
        sun, ambient, sky = rng.uniform(0.15, 0.35) * tint, 0.62 * tint, 0.45 * tint
    colours = {"sun": sun, "ambient": ambient, "ground": 0.7 * ambient, "sky": sky}
    return {name: (float(r), float(g), float(b)) for name, (r, g, b) in colours.items()}


def floor_link(rng: np.random.Generator, outdoors: bool, friction: float = 1.0) -> Link:
    """Level at z = 0, and larger than any site."""
    material = Material(color=(1, 1, 1), texture=smooth_floor(rng, outdoors))
    corners = [(-30, -30, 0), (30, -30, 0), (30, 30, 0), (-30, 30, 0)]
    return fixture(
        "floor",
        colliders=[Box((60, 60, 1.0), pose((0, 0, -0.5)))],
        visuals=[_quad(np.array(corners), material, repeats=60 / rng.uniform(2, 3))],
        friction=friction,
    )


def walls_link(
    rng: np.random.Generator, size_m: tuple[float, float], blank_share: float, outdoors: bool
) -> Link:
    """Four walls round the origin. One stretch, `blank_share` of their length, is plain paint.

    The share changes no draw, so one seed gives the same site with more or less of it painted over.
    """
    x, y = size_m[0] / 2, size_m[1] / 2
    corners = np.array([(x, y), (x, -y), (-x, -y), (-x, y), (x, y)])  # Left to right, from inside.
    around = 4 * (x + y)
    blank_from, along = rng.uniform(0, around), 0.0
    red, green, blue = LINEAR_FROM_SRGB[paint(rng)].tolist()
    plain, visuals = Material(color=(red, green, blue)), []
    for start, end in pairwise(corners):
        length = math.dist(start, end)
        edges = np.linspace(start, end, max(round(length / _PANEL_M), 1) + 1)
        for left, right in pairwise(edges):
            picture = Material(color=(1, 1, 1), texture=facade(rng, outdoors))
            width = math.dist(left, right)
            blank = (along + width / 2 - blank_from) % around < blank_share * around
            along += width
            panel = [(*left, 0), (*right, 0), (*right, WALL_HEIGHT_M), (*left, WALL_HEIGHT_M)]
            visuals.append(_quad(np.array(panel), plain if blank else picture))
    z, out = WALL_HEIGHT_M / 2, _THICK_M / 2
    return fixture(
        "walls",
        colliders=[
            *(Box((_THICK_M, 2 * y, 2 * z), pose((side * (x + out), 0, z))) for side in (-1, 1)),
            *(Box((2 * x, _THICK_M, 2 * z), pose((0, side * (y + out), z))) for side in (-1, 1)),
        ],
        visuals=visuals,
    )


def mat(length_m: float) -> list[Visual]:
    """The assembly area of a wall that runs along x from the origin."""
    start, end, side = -MAT_MARGIN_M, length_m + MAT_MARGIN_M, MAT_WIDTH_M / 2
    outline = [(start, -side), (end, -side), (end, side), (start, side)]
    return [_quad(np.array([(*corner, 0.001) for corner in outline]), MAGENTA)]


@dataclass(frozen=True, eq=False)
class Obstacle:
    """Something that stands on the floor, with its origin at the middle of its foot."""

    radius_m: float  # Of the circle round its footprint.
    height_m: float
    mass: float
    collider: Box | Cylinder
    visuals: tuple[Visual, ...]

    def link(self, name: str) -> Link:
        side = math.sqrt(2) * self.radius_m
        return Link(
            name=name,
            mass=self.mass,
            inertia=box_inertia(self.mass, (side, side, self.height_m)),
            center_of_mass=(0.0, 0.0, self.height_m / 3),
            colliders=[self.collider],
            visuals=self.visuals,
        )


@cache
def obstacles() -> dict[str, Obstacle]:
    def up(height: float) -> Vector:
        return 0.0, 0.0, height / 2

    def round_one(radius: float, height: float, mass: float, *visuals: Visual) -> Obstacle:
        return Obstacle(radius, height, mass, Cylinder(radius, height, placed(up(height))), visuals)

    def square_one(size: Vector, mass: float, *visuals: Visual) -> Obstacle:
        radius = math.hypot(*size[:2]) / 2
        return Obstacle(radius, size[2], mass, Box(size, placed(up(size[2]))), visuals)

    drum = lathe([(0.28, 0), (0.28, 0.88), (0, 0.88)], sections=12)
    post = lathe([(0.2, 0), (0.12, 0.9), (0, 0.9)], sections=10)
    band = lathe([(0.156, 0.55), (0.143, 0.7)], sections=10)
    battens = [box((0.6, 0.5, 0.06), (0, 0, z)) for z in (0.03, 0.52)]
    shelves = [box((0.6, 0.45, 0.04), (0, 0, z)) for z in (0.12, 0.78)]
    return {
        "drum": round_one(0.28, 0.88, 20, painted(_PLASTIC, drum)),
        "bollard": round_one(0.2, 0.9, 12, painted(ANODISED, post), painted(WHITE, band)),
        "crate": square_one(
            (0.6, 0.5, 0.55),
            18,
            painted(_WOOD, box((0.57, 0.47, 0.54), up(0.54))),
            painted(ANODISED, *battens),
        ),
        "cart": square_one(
            (0.6, 0.45, 0.8),
            18,
            painted(WHITE, box((0.57, 0.42, 0.78), up(0.78))),
            painted(ANODISED, *shelves),
        ),
    }


@cache
def walker() -> Obstacle:
    """A person in grey overalls with reflective bands, facing along x."""
    legs = [box((0.16, 0.16, 0.85), (0, side, 0.425)) for side in (-0.11, 0.11)]
    bands = [box((0.17, 0.17, 0.05), (0, side, z)) for side in (-0.11, 0.11) for z in (0.2, 0.35)]
    visuals = (
        painted(_PLASTIC, *legs, box((0.24, 0.44, 0.62), (0, 0, 1.16))),
        painted(WHITE, *bands, box((0.2, 0.18, 0.24), (0, 0, 1.62))),
    )
    return Obstacle(0.25, 1.74, 70.0, Cylinder(0.25, 1.74, placed((0, 0, 0.87))), visuals)


def _quad(corners: Array, material: Material, repeats: float = 1.0) -> Visual:
    """Two triangles, anticlockwise from the bottom left. From behind, it is not there."""
    normal = np.cross(corners[1] - corners[0], corners[3] - corners[0])
    return Visual(
        vertices=corners.astype(np.float32),
        normals=np.tile(normal / np.linalg.norm(normal), (4, 1)).astype(np.float32),
        faces=np.array([(0, 1, 2), (0, 2, 3)], np.int32),
        uv=np.array([(0, 1), (1, 1), (1, 0), (0, 0)], np.float32) * np.float32(repeats),
        material=material,
        casts_shadow=False,
    )
