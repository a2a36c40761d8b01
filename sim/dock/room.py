"""Builds the room from a scenario's `world` and `devices`. The world's frame is the dock's."""

import cmath
import math
from collections.abc import Iterator

import numpy as np

from ...assets.body import Box, fixture
from ...assets.dock import datasheet as sheet
from ...assets.dock import furniture
from ...assets.dock.ohmni import standing_looks
from ...assets.textures import floor_texture
from ...core.arrays import Pose
from ...core.pose import placed, pose
from ...core.randomness import stream
from ..devices.camera import SimCamera
from ..lighting import lighting_of
from ..rig import SimDevice, SimRig
from ..world import World
from .body import Touch, add_dock, add_ohmni
from .devices import Battery, DifferentialBase
from .settings import DockDevices, DockWorld, Start

_WAY_M = 0.5  # Kept free on each side of the way to the dock: the robot avoids no obstacles.
_FORECOURT_M = 0.6  # The way leads to the dock's axis about this far out.
_PARKED_RADIUS_M = 0.26


def build_room(settings: DockWorld, devices: DockDevices, seed: int) -> SimRig:
    world = World(lighting_of(settings))
    rng = stream(settings.scenery, "scenery")
    floor = furniture.floor(rng, floor_texture, rng.uniform(1.2, 2.5))
    slab = Box((40, 40, 1), pose((0, 0, -0.5)))
    world.add([fixture("floor", [slab], [floor], settings.floor_friction)], pose(), fixed=True)
    wall = furniture.wall(rng, furniture.paint(rng))
    behind = Box((1, 40, 2.6), pose((0.5, 0, 1.3)))
    world.add([fixture("wall", [behind], wall)], pose((sheet.WALL_M, 0, 0)), fixed=True)
    add_dock(world)
    start = start_place(settings.start)
    _furnish(world, settings, start, rng)
    add_ohmni(world, settings, _standing(start, settings.start.heading_deg))
    base = DifferentialBase(world, devices.base)
    base.actuate(0)
    world.settle(0.2)
    parts: dict[str, SimDevice] = {
        "base": base,
        "battery": Battery(Touch(world), devices.battery, settings, world.step_s),
        "down_camera": SimCamera(
            world,
            devices.down_camera,
            link="head",
            X_LC_drawn=sheet.X_HC,
            renderer=settings.renderer,
            seed=seed,
            name="down_camera",
        ),
    }
    return SimRig(world, parts)


def start_place(start: Start) -> complex:
    outward = cmath.rect(1.0, math.pi - math.radians(start.bearing_deg))
    at = start.distance_m * outward
    while clearance_m(at) < start.clearance_m:
        at += 0.002 * outward
    return at


def clearance_m(at: complex) -> float:
    """From the wall and the dock's plate."""
    before = sheet.WALL_M - sheet.DOCK_DEPTH_M - at.real
    beside = abs(at.imag) - sheet.DOCK_WIDTH_M / 2
    return min(sheet.WALL_M - at.real, math.hypot(max(before, 0), max(beside, 0)))


def _furnish(world: World, settings: DockWorld, start: complex, rng: np.random.Generator) -> None:
    way = np.concatenate([np.linspace(start, end, 30) for end in (-_FORECOURT_M, 0)])
    way = np.append(way, np.linspace(-_FORECOURT_M, 0, 10))
    taken: list[tuple[complex, float]] = []

    def free_pose(radius: float, spread: float) -> Pose:
        at = next(
            at
            for at in _places(rng, start / 2, spread, radius)
            if abs(way - at).min() > _WAY_M + radius
            and all(abs(at - other) > radius + size for other, size in taken)
        )
        taken.append((at, radius))
        return _standing(at, rng.uniform(0, 360))

    for number in range(settings.other_robots):
        X_WB = free_pose(_PARKED_RADIUS_M, 0.7) @ pose((0.16, 0, 0))
        shell = Box((0.44, 0.36, 0.15), pose((-0.16, 0, 0.075)))
        world.add([fixture(f"other_ohmni_{number}", [shell], standing_looks())], X_WB, fixed=True)
    for number in range(settings.clutter):
        piece = furniture.standing_piece(rng)
        solid = Box(piece.size, pose((0, 0, piece.size[2] / 2)))
        X_WP = free_pose(piece.radius, 1.5)
        world.add([fixture(f"furniture_{number}", [solid], piece.visuals)], X_WP, fixed=True)
    lying = []
    for number in range(settings.clutter):
        piece = furniture.lying_piece(rng, 0.0004 * (1 + number % 4))
        X_WP = _standing(next(_places(rng, start / 2, 1.8, piece.radius)), rng.uniform(0, 360))
        lying += [visual.moved(X_WP) for visual in piece.visuals]
    if lying:
        world.add_marking("litter", lying, pose())


def _places(
    rng: np.random.Generator, middle: complex, spread: float, radius: float
) -> Iterator[complex]:
    """In the room, and ever farther out."""
    while True:
        at = middle + spread * complex(*rng.uniform(-1, 1, 2))
        spread *= 1.02
        if at.real < sheet.WALL_M - radius:
            yield at


def _standing(at: complex, heading_deg: float) -> Pose:
    return placed((at.real, at.imag, 0), (0, 0, heading_deg))
