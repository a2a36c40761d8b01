"""Builds the building site and the robot on it."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...assets.body import Box, box_inertia, fixture
from ...assets.bricks import surroundings
from ...assets.bricks.brick import HEIGHT_M, KINDS, BrickKind, Color
from ...assets.bricks.brick_body import brick
from ...assets.bricks.kinematics import ARM, CAMERA_LINK, SEARCH, X_BF, X_LC
from ...assets.bricks.robot import CHASSIS, robot_links
from ...assets.meshes import box, painted
from ...assets.visual import Material
from ...core.pose import inverse, pose, transform, turn_z
from ...core.randomness import stream
from ..devices.depth_camera import SimDepthCamera
from ..devices.imu import SimImu
from ..joints import Joints
from ..lighting import lighting_of
from ..render.scene import Lighting
from ..rig import SimDevice, SimRig
from ..sleeping import Sleepers
from ..world import World
from .arm import ForceArm
from .base import MecanumBase
from .layout import BOARD_M, BOARD_WIDTH_M, Layout, Stack, lay_out
from .magnet import FoamMagnet
from .mishaps import PileDrag, SupplyCut, Walker
from .settings import BricksDevices, BricksWorld

_RATE_HZ = 125
_SETTLE_S = 0.6
_WOOD = Material(color=(0.3, 0.23, 0.15))


class Site(SimRig):
    def __init__(
        self,
        world: World,
        devices: Mapping[str, SimDevice],
        bricks: Mapping[str, BrickKind],
        magnet: FoamMagnet,
    ) -> None:
        super().__init__(world, devices)
        self.bricks = bricks  # By the name of each one's link.
        self.magnet = magnet


def build_site(
    settings: BricksWorld,
    devices: BricksDevices,
    seed: int,
    wall_m: float,
    needed: Mapping[Color, int],
) -> Site:
    """For a wall of this length, which takes the `needed` bricks."""
    layout = lay_out(settings, wall_m, settings.piles.stock(needed))
    world = _surroundings(settings, layout)
    world.add_marking("mat", surroundings.mat(wall_m), np.eye(4))
    obstacles = _add_obstacles(world, settings, layout)
    bricks: dict[str, BrickKind] = {}
    boards = [f"board_{index + 1}" for index in range(len(layout.stacks))]
    for board, stack in zip(boards, layout.stacks, strict=True):
        _add_board(world, board, stack, fixed=settings.pile_shift is None)
        for level in range(stack.count):
            name = f"brick_{len(bricks) + 1}_{stack.color}"
            world.add(brick(name, stack.color), stack.X_WS @ pose((0, 0, (level + 0.5) * HEIGHT_M)))
            bricks[name] = KINDS[stack.color]
    sleepers = Sleepers(world, [*bricks, *obstacles, *(boards if settings.pile_shift else ())])

    x, y, heading = settings.start.pose
    world.add(robot_links(), pose((x, y, 0)) @ turn_z(heading))
    joints = Joints(world, [joint.name for joint in ARM.joints])
    joints.start_at(SEARCH.tolist())
    joints.drive(SEARCH.tolist(), None, [joint.effort_nm for joint in ARM.joints])
    base = MecanumBase(world, devices.base, settings.floor_friction)
    world.before_step.append(lambda: base.actuate(0))
    world.settle(_SETTLE_S)
    world.before_step.pop()
    sleepers.rest()

    magnet = FoamMagnet(world, devices.magnet, bricks, sleepers)
    if settings.walker_m_s:
        Walker(world, layout, settings.walker_m_s)
    if settings.pile_shift:
        PileDrag(world, layout, settings.pile_shift, boards, magnet, sleepers)
    if settings.drop:
        SupplyCut(world, settings.drop, magnet)
    rig: dict[str, SimDevice] = {
        "base": base,
        "imu": SimImu(world, CHASSIS, devices.imu, seed),
        "arm": ForceArm(world, devices.arm, magnet, seed),
        "magnet": magnet,
    }
    for name, link, X_LC_drawn in (
        ("wrist_camera", CAMERA_LINK, X_LC),
        ("front_camera", CHASSIS, X_BF),
    ):
        rig[name] = SimDepthCamera(
            world,
            getattr(devices, name),
            link=link,
            X_LC_drawn=X_LC_drawn,
            renderer=settings.renderer,
            seed=seed,
            name=name,
        )
    return Site(world, rig, bricks, magnet)


def _surroundings(settings: BricksWorld, layout: Layout) -> World:
    rng = stream(settings.scenery, "scenery")
    outdoors = settings.scenery % 2 == 1 if settings.outdoors is None else settings.outdoors
    colors = surroundings.site_light(rng, outdoors)
    light = Lighting(direction=lighting_of(settings).direction, **colors)
    world = World(light.scaled(settings.light_level), rate_hz=_RATE_HZ)
    middle = pose((*layout.corners.mean(axis=0), 0))
    size_x, size_y = layout.corners[1] - layout.corners[0]
    world.add([surroundings.floor_link(rng, outdoors)], middle, fixed=True)
    walls = surroundings.walls_link(rng, (size_x, size_y), settings.blank_share, outdoors)
    world.add([walls], middle, fixed=True)
    return world


def _add_obstacles(world: World, settings: BricksWorld, layout: Layout) -> list[str]:
    rng, kinds = stream(settings.scenery, "obstacles"), list(surroundings.obstacles().values())
    names = [f"obstacle_{index + 1}" for index in range(len(layout.obstacles))]
    for name, spot in zip(names, layout.obstacles, strict=True):
        X_WO = pose((*spot, 0)) @ turn_z(rng.uniform(0, math.tau))
        world.add([kinds[rng.integers(len(kinds))].link(name)], X_WO)
    return names


def _add_board(world: World, name: str, stack: Stack, *, fixed: bool) -> None:
    """A board under a stack, propped at its highest corner."""
    size = (KINDS[stack.color].length_m, BOARD_WIDTH_M, BOARD_M)
    X_WS, below = stack.X_WS, (0, 0, -BOARD_M / 2)
    x, y, z = transform(X_WS, np.sign(X_WS[2, :3]) * (size[0] / 2 - 0.04, size[1] / 2 - 0.04, 0))
    prop = painted(_WOOD, box((0.06, 0.06, z - BOARD_M / 2), (x, y, z / 2 - BOARD_M / 4)))
    link = fixture(
        name,
        colliders=[Box(size, pose(below))],
        visuals=[painted(_WOOD, box(size, below)), prop.moved(inverse(X_WS))],
        friction=1.0,
    )
    if fixed:
        world.add([link], X_WS, fixed=True)
    else:
        world.add([replace(link, mass=20.0, inertia=box_inertia(20.0, (1, 1, 1)))], X_WS)
        world.set_colliding(name, "floor", False)
        world.anchor(name, X_WS)
