"""Builds the rooms, and the drone in them, from a scenario's `world` and `devices`."""

from collections.abc import Iterator

import numpy as np

from ...assets import textures
from ...assets.body import Box, Link, fixture
from ...assets.homing import datasheet
from ...assets.homing.pictures import framed, painting, shuffled, within_texture_size
from ...assets.meshes import box, moved, painted
from ...assets.visual import Material, Visual
from ...core.arrays import Image
from ...core.images import read_image
from ...core.level_matrix import lifted
from ...core.pose import pose
from ...core.randomness import stream
from ..devices.camera import SimCamera
from ..lighting import lighting_of
from ..rig import SimDevice, SimRig
from ..world import World
from .airframe import Airframe
from .drone import SimDrone
from .floor_plan import WALL_M, Wall
from .layout import Layout
from .settings import HomingDevices, HomingWorld

PHYSICS_HZ = 120
CEILING_M, LINTEL_M = 2.6, 2.1
_DOOR_LEAF = Material(color=(0.3, 0.16, 0.07), specular=0.1)
_PLASTER = Material(color=(0.85, 0.85, 0.82))


def build_indoors(
    settings: HomingWorld, devices: HomingDevices, layout: Layout, seed: int
) -> SimRig:
    world = World(lighting_of(settings), PHYSICS_HZ)
    world.add([_building(settings, layout)], np.eye(4), fixed=True)
    airframe = Airframe(world, devices.drone, settings.draught, layout.start, seed)
    parts: dict[str, SimDevice] = {
        "drone": SimDrone(airframe, devices.drone, seed, world.step_s),
        "front_camera": SimCamera(
            world,
            devices.front_camera,
            link="drone",
            X_LC_drawn=datasheet.X_BC,
            renderer=settings.renderer,
            seed=seed,
            name="front_camera",
        ),
    }
    return SimRig(world, parts)


def pictures_of(settings: HomingWorld, layout: Layout) -> dict[str, Image]:
    landmarks = layout.plan.building.landmarks
    images = {name: within_texture_size(read_image(p)) for name, p in settings.pictures.items()}
    for name, picture in sorted(landmarks.items(), key=lambda each: bool(each[1].shuffle_of)):
        if name not in images:
            rng, original = stream(settings.scenery, f"picture.{name}"), picture.shuffle_of
            images[name] = shuffled(images[original], rng) if original else painting(rng)
    return images


def _building(settings: HomingWorld, layout: Layout) -> Link:
    plan, rng = layout.plan, stream(settings.scenery, "paint")
    solids: list[Box] = []
    looks: list[Visual] = []

    def add(material: Material, boxes: list[Box], casts_shadow: bool = True) -> None:
        solids.extend(boxes)
        meshes = [moved(box(each.size), each.X_LS) for each in boxes]
        looks.append(painted(material, *meshes, tile_m=3.0, casts_shadow=casts_shadow))

    floors = []
    for name, room in plan.building.rooms.items():
        paint = rng.uniform(0.5, 0.75) * rng.uniform(0.8, 1.0, 3)
        slabs = [slab for wall in plan.walls if wall.room == name for slab in _slabs(wall, layout)]
        add(Material(color=tuple(paint.tolist())), slabs)
        (x0, y0), (x1, y1) = room.min_m, room.max_m
        size, x, y = (x1 - x0, y1 - y0, 0.2), (x0 + x1) / 2, (y0 + y1) / 2
        floors.append(Box(size, pose((x, y, -0.1))))
        solids.append(Box(size, pose((x, y, CEILING_M + 0.1))))
        # Its underside alone is drawn, so that the rooms can be watched from above.
        ceiling = box(size, (x, y, CEILING_M + 0.1))
        ceiling.update_faces(ceiling.face_normals[:, 2] < -0.5)
        looks.append(painted(_PLASTER, ceiling, casts_shadow=False))
    add(Material(color=(0.9, 0.85, 0.8), texture=textures.paving(rng)), floors, casts_shadow=False)
    for index in sorted(layout.shut):
        door = plan.building.doors[index]
        wall = next(wall for wall in plan.walls if wall.holds(door))
        along, half = wall.local(complex(*door.at_m))[1], door.width_m / 2
        add(_DOOR_LEAF, [_slab(wall, along - half, along + half, 0, LINTEL_M, beyond=0.0)])
    for name, image in pictures_of(settings, layout).items():
        X_WP = lifted(plan.landmarks[name].picture)
        looks += [each.moved(X_WP) for each in framed(image, *plan.building.landmarks[name].size_m)]
    return fixture("building", colliders=solids, visuals=looks)


def _slabs(wall: Wall, layout: Layout) -> Iterator[Box]:
    doors = filter(wall.holds, layout.plan.building.doors)
    reached = -wall.half_m
    for along, half in sorted((wall.local(complex(*d.at_m))[1], d.width_m / 2) for d in doors):
        if along - half > reached:
            yield _slab(wall, reached, along - half, 0, CEILING_M)
        yield _slab(wall, along - half, along + half, LINTEL_M, CEILING_M)
        reached = max(reached, along + half)
    yield _slab(wall, reached, wall.half_m, 0, CEILING_M)


def _slab(
    wall: Wall, start: float, end: float, low: float, high: float, beyond: float = -WALL_M / 2
) -> Box:
    spot = wall.spot(beyond, (start + end) / 2)
    x, y = (WALL_M, end - start) if wall.outward.real else (end - start, WALL_M)
    return Box((x, y, high - low), pose((spot.real, spot.imag, (low + high) / 2)))
