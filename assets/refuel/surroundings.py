"""The aircraft, the apron and the clutter of the refuelling cell."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from ...core.arrays import Image, Pose
from ...core.pose import placed, pose
from ..body import Box, Cylinder, Link, fixture
from ..materials import ALUMINIUM, ANODISED, BLUE, GLASS, ORANGE, RED, RUBBER, WHITE, YELLOW
from ..meshes import ALONG_X, ALONG_Y, box, cylinder, lathe, loft, moved, painted
from ..part import Part
from ..visual import Material, Visual
from .adapter import HOUSING_HEIGHT, HOUSING_RADIUS, HOUSING_Z

HOSE_RADIUS, HOSE_PIECE = 0.032, 0.1
REEL = np.array([2.0, -2.15, 0.55])  # The middle of the hose reel, in the world.
_SKIN_Z = 0.075  # The wing's underside, above the adapter's mating frame.
_FUSELAGE_Y = 4.6


def textured(visual: Visual, texture: Image) -> Visual:
    return replace(visual, material=replace(visual.material, texture=texture))


def _blank(specular: float = 0.0) -> Material:
    """A material that waits for its texture, so that meshes can be built once."""
    return Material(color=(0.85, 0.85, 0.85), specular=specular, texture=np.zeros((1, 1, 3), "u1"))


@cache
def _wing() -> Visual:
    """A tapered, swept wing with a flat underside: x forward, y toward the root."""
    along = (1 - np.cos(np.linspace(0, math.pi, 14))) / 2
    thickness = 0.65 * (0.2969 * along**0.5 - 0.126 * along - 0.3516 * along**2)
    thickness += 0.65 * (0.2843 * along**3 - 0.1036 * along**4)  # The NACA four-digit form.
    nose = 0.035 * np.exp(-along / 0.04)
    x = np.concatenate([along[::-1], along[1:-1]])
    z = np.concatenate([(1.7 * thickness + nose)[::-1], nose[1:-1] * (1 - along[1:-1] ** 0.3)])
    stations = (
        (-2.62, 0.02, -0.55),
        (-2.55, 0.85, -0.1),
        (0.0, 1.6, 0.75),
        (_FUSELAGE_Y, 2.9, 2.2),
    )
    rings = [
        np.stack([lead - chord * x, np.full_like(x, y), _SKIN_Z + chord * z], axis=1)
        for y, chord, lead in stations
    ]
    return painted(_blank(0.15), loft(np.array(rings)), tile_m=0.9)


@cache
def _airframe() -> tuple[Visual, ...]:
    hull = [(0, -9), (0.3, -8.9), (1.1, -5.5), (1.3, -3.5), (1.3, 5.5), (1.1, 6.7), (0.6, 7.8)]
    axis = (0, _FUSELAGE_Y + 0.6, 0.55)
    cowl = [(0.3, -1.0), (0.46, -0.5), (0.54, 0.2), (0.52, 0.8), (0.46, 0.95), (0.41, 0.85)]
    engine = (1.55, 2.5, -0.5)
    windows = [
        box((0.2, 0.05, 0.28), (x, axis[1] - 1.235, 0.95), (-18, 0, 0))
        for x in np.arange(-3, 5.5, 0.55)
    ]
    wheels = [
        cylinder(0.42, 0.26, (0, y, -1.5), ALONG_Y, bevel=0.07) for y in (3.35, 3.85, 6.55, 7.05)
    ]
    return (
        painted(
            WHITE,
            lathe([*hull, (0, 8.2)], axis, ALONG_X, 36),
            box((1.3, 0.1, 0.3), (1.1, 2.5, 0.05)),
        ),
        painted(WHITE, lathe([*cowl, (0.41, 0.5)], engine, ALONG_X, 32)),
        painted(ANODISED, lathe([(0, -1.4), (0.3, -0.9), (0.41, 0.5), (0, 0.75)], engine, ALONG_X)),
        painted(ALUMINIUM, *(cylinder(0.08, 1.7, (0, y, -0.7)) for y in (3.6, 6.8))),
        painted(RUBBER, *wheels),
        painted(GLASS, *windows),
    )


def wing_link(skin: Image) -> Link:
    """The aircraft, in a level frame at the adapter. Only the skin near the robot collides."""
    return Link(
        name="wing",
        mass=2000.0,
        inertia=(2000.0, 2000.0, 2000.0),
        colliders=[Box((1.6, 4.0, 0.1), pose((-0.05, 0, _SKIN_Z + 0.05)))],
        visuals=[textured(_wing(), skin), *_airframe()],
    )


@cache
def adapter_housing() -> Visual:
    housing = cylinder(HOUSING_RADIUS, HOUSING_HEIGHT, (0, 0, HOUSING_Z), sections=48, bevel=0.008)
    return painted(_blank(0.15), housing, tile_m=0.9)


@cache
def _apron() -> tuple[Visual, ...]:
    floor = box((60, 60, 0.1), (0, 0, -0.05))
    screen = box((0.06, 2.6, 1.9), (2.75, -1.6, 0.95), (0, 0, -35))
    lines = [box((0.08, 5.2, 0.004), (x, -0.6, 0)) for x in (-1.2, 3.9)]
    lines += [box((5.18, 0.08, 0.004), (1.35, y, 0)) for y in (-3.2, 2.0)]
    x, y, z = REEL
    drum = [cylinder(0.42, 0.03, (x, y + side, z), ALONG_Y, 32) for side in (-0.24, 0.24)]
    coils = [
        cylinder(0.33, 0.07, (x, y + at, z), ALONG_Y, bevel=0.02) for at in np.arange(-3, 4) / 15
    ]
    return (
        # Light from below the horizon stands for lamps and glare, so the floor must let it by.
        painted(_blank(), floor, tile_m=2.0, casts_shadow=False),
        painted(_blank(), screen, tile_m=0.8),
        painted(YELLOW, *lines, casts_shadow=False),
        painted(RED, *drum),
        painted(RUBBER, *coils),
        painted(
            ANODISED,
            box((0.8, 0.66, 0.08), (x, y, 0.04)),
            *(box((0.1, 0.04, 0.55), (x, y + side, 0.33)) for side in (-0.29, 0.29)),
            box((0.8, 0.8, 0.02)),
        ),
    )


def ground_link(floor: Image, backdrop: Image) -> Link:
    plain_floor, plain_screen, *rest = _apron()
    return fixture(
        "ground",
        colliders=[Box((60, 60, 0.1), pose((0, 0, -0.051)))],
        visuals=[textured(plain_floor, floor), textured(plain_screen, backdrop), *rest],
    )


@cache
def _props() -> tuple[tuple[Visual, ...], ...]:
    drum = [(0, 0), (0.28, 0), (0.28, 0.28), (0.295, 0.3), (0.28, 0.32), (0.28, 0.56)]
    drum += [(0.295, 0.58), (0.28, 0.6), (0.28, 0.88), (0, 0.88)]
    bottle = [(0, 0), (0.09, 0), (0.09, 0.45), (0.06, 0.53), (0.02, 0.56), (0, 0.56)]
    return (
        (
            painted(ORANGE, lathe([(0.15, 0), (0.025, 0.6), (0, 0.6)]), box((0.36, 0.36, 0.06))),
            painted(WHITE, lathe([(0.091, 0.3), (0.066, 0.42)])),
        ),
        (painted(BLUE, lathe(drum)),),
        (painted(RED, lathe(bottle)), painted(RUBBER, box((0.12, 0.03, 0.05), (0.03, 0, 0.58)))),
        (
            painted(RED, box((0.6, 0.4, 0.7), (0, 0, 0.43))),
            painted(ALUMINIUM, *(box((0.5, 0.42, 0.02), (0, 0, z)) for z in (0.3, 0.48, 0.66))),
            painted(RUBBER, box((0.54, 0.34, 0.08), (0, 0, 0.04))),
        ),
        (
            painted(
                YELLOW, box((0.5, 0.5, 0.45), (0, 0, 0.225)), box((0.54, 0.54, 0.04), (0, 0, 0.45))
            ),
        ),
    )


def clutter(rng: np.random.Generator, count: int) -> list[tuple[tuple[Visual, ...], Pose]]:
    """Props and their poses, spaced round the cell beyond the arm's reach."""
    props = _props()
    bearings = np.linspace(-math.pi, math.pi, count, endpoint=False) + rng.uniform(0, 0.2, count)
    places = []
    for bearing in bearings:
        reach = rng.uniform(3.7, 4.6) if -1.2 < bearing < 0 else rng.uniform(2.4, 3.2)
        at = (reach * math.cos(bearing), reach * math.sin(bearing), 0)
        places.append((props[rng.integers(len(props))], placed(at, (0, 0, rng.uniform(0, 360)))))
    return places


def post_link(height: float) -> Link:
    """The holder's post, in a level frame at its top."""
    shaft = Cylinder(0.035, height, pose((0, 0, -height / 2)))
    meshes = (
        moved(cylinder(shaft.radius, height), shaft.X_LS),
        cylinder(0.2, 0.03, (0, 0, 0.015 - height), bevel=0.008),
        cylinder(0.048, 0.07, bevel=0.02),
    )
    return Link(
        name="post",
        mass=20.0,
        inertia=(2, 2, 2),
        colliders=[shaft],
        visuals=[painted(YELLOW, *meshes)],
    )


@cache
def hose_piece() -> Visual:
    return painted(RUBBER, cylinder(HOSE_RADIUS, HOSE_PIECE + 0.03, sections=12, bevel=0.012))


def cover(part: Part, share: float, side_deg: float) -> Visual:
    """A strip of tape that hides this share of the part's face, from one side."""
    # The chord that cuts off that share of a disc.
    offsets = np.linspace(1, -1, 201)
    shares = (np.arccos(offsets) - offsets * np.sqrt(1 - offsets**2)) / math.pi
    edge, outer = (
        part.face_radius * float(np.interp(share, shares, offsets)),
        part.face_radius * 1.1,
    )
    strip = box((outer - edge, 2 * outer, 0.0004), ((outer + edge) / 2, 0, -0.0006))
    return painted(ORANGE, moved(strip, placed(rpy_deg=(0, 0, side_deg))))
