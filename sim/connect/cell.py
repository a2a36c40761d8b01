"""Builds the cell from its data sheets and a scenario's `world` and `devices`."""

from dataclasses import replace

import numpy as np

from ...assets.body import Box, Link, fixture
from ...assets.connect.cell import CellModel
from ...assets.materials import ANODISED
from ...assets.meshes import box, cylinder, painted
from ...assets.refuel.surroundings import cover, textured
from ...assets.textures import concrete, scenery_texture
from ...assets.visual import Material
from ...core.arrays import Array, Pose
from ...core.pose import pose
from ...core.randomness import stream
from ..devices.arm import SimArm
from ..devices.camera import SimCamera
from ..joints import Joints
from ..lighting import lighting_of
from ..rig import SimRig
from ..world import World
from .layout import layout_of
from .settings import ConnectDevices, ConnectWorld


def build_cell(
    cell: CellModel,
    settings: ConnectWorld,
    devices: ConnectDevices,
    seed: int,
    q_start: Array,
    camera_name: str = "camera",
) -> SimRig:
    world = World(lighting_of(settings), rate_hz=250)  # Whole steps to a control period.
    layout, rng = layout_of(cell), stream(settings.scenery, "scenery")
    X_WP = settings.part.applied_to(layout.X_WP)
    world.add([_room(layout.floor_m, X_WP, cell, rng)], np.eye(4), fixed=True)

    part, (low, high) = cell.target.part, cell.target.shape.bounds
    panel = textured(cell.target.panel(), scenery_texture(rng))
    hidden = settings.part.hidden_share, settings.part.hidden_side_deg
    near, far = panel.vertices.min(axis=0), panel.vertices.max(axis=0)
    target = Link(
        name="part",
        mass=5.0,
        inertia=(0.05, 0.05, 0.05),
        colliders=[Box(tuple(b - a), pose((a + b) / 2)) for a, b in ((low, high), (near, far))],
        visuals=[*part.visuals, panel, *([cover(part, *hidden)] if hidden[0] else [])],
    )
    world.add([target], X_WP)
    world.anchor("part", X_WP)

    base, *moving = cell.bare.links
    world.add([replace(base, colliders=()), *moving, cell.tool], np.eye(4), fixed=True)
    Joints(world, [joint.name for joint in cell.arm.joints]).start_at(q_start.tolist())
    arm = SimArm(world, cell.arm, devices.arm)
    arm.actuate(0)
    camera = SimCamera(
        world,
        devices.camera,
        link="tool",
        X_LC_drawn=cell.X_TC,
        renderer=settings.renderer,
        seed=seed,
        name=camera_name,
    )
    return SimRig(world, {"arm": arm, "camera": camera})


def _room(depth_m: float, X_WP: Pose, cell: CellModel, rng: np.random.Generator) -> Link:
    """A floor, a screen beyond the part, the arm's pedestal and the part's post."""
    floor = Box((30, 30, 0.1), pose((0, 0, -depth_m - 0.05)))
    screen = box((0.05, 14, 6), (np.linalg.norm(X_WP[:2, 3]) + 2.5, 0, 3 - depth_m))
    x, y, top = (X_WP @ (0, 0, cell.target.shape.bounds[1, 2] + 0.035, 1))[:3]
    post = cylinder(0.02, top + depth_m, (x, y, (top - depth_m) / 2))
    pedestal = cylinder(0.45 * depth_m, depth_m, (0, 0, -depth_m / 2))
    grey = (0.8, 0.8, 0.8)
    return fixture(
        "floor",
        colliders=[floor],
        visuals=[
            painted(
                Material(color=grey, texture=concrete(rng)),
                box(floor.size, floor.X_LS[:3, 3]),
                tile_m=2.0,
                casts_shadow=False,
            ),
            painted(
                Material(color=grey, texture=scenery_texture(rng)),
                screen,
                tile_m=3.0,
                casts_shadow=False,
            ),
            painted(ANODISED, post, pedestal),
        ],
    )
