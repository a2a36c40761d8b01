"""Builds the refuelling cell from a scenario's `world` and `devices`."""

from dataclasses import replace

import numpy as np

from ...assets.body import Joint, Link
from ...assets.gp25 import gp25_links
from ...assets.part import Part
from ...assets.refuel import surroundings
from ...assets.refuel.adapter import ADAPTER_COLLIDERS, adapter_part
from ...assets.refuel.gripper import ARM, MOUNTS, X_GN, gripper_links
from ...assets.refuel.nozzle import X_NP, X_NS, holder_link, nozzle_link, nozzle_part
from ...assets.textures import camouflage, concrete, riveted_panels, scenery_texture
from ...assets.visual import Visual
from ...core.arrays import Array, Image
from ...core.images import read_image
from ...core.pose import inverse, pose
from ...core.randomness import stream
from ..devices.arm import SimArm
from ..devices.camera import SimCamera
from ..joints import Joints
from ..lighting import lighting_of
from ..placement import Placement
from ..rig import SimDevice, SimRig
from ..world import World
from .gripper import SimGripper
from .hose import Hose
from .layout import ADAPTER_AT, NOZZLE_AT
from .settings import RefuelDevices, RefuelWorld


def build_cell(
    settings: RefuelWorld,
    devices: RefuelDevices,
    seed: int,
    q_start: Array,
    *,
    holding: bool = False,
    teaching: bool = False,
) -> SimRig:
    """The cell with the arm at `q_start`, and the nozzle in its holder or already in hand."""
    world = World(lighting_of(settings), rate_hz=250)  # Whole steps to a control period: no judder.
    rng = stream(settings.scenery, "scenery")
    floor, screen, housing = concrete(rng), scenery_texture(rng), scenery_texture(rng)
    skin = (camouflage if settings.scenery % 4 == 3 else riveted_panels)(rng)
    if settings.backdrop_image:
        screen = skin = housing = read_image(settings.backdrop_image)
    world.add([surroundings.ground_link(floor, screen)], np.eye(4), fixed=True)
    props = surroundings.clutter(rng, count=12)
    prop_poses = np.array([X_WP for _, X_WP in props])
    world.add_looks({f"prop_{i}": looks for i, (looks, _) in enumerate(props)}, lambda: prop_poses)

    world.add([*gp25_links(), *gripper_links()], np.eye(4), fixed=True)
    Joints(world, [joint.name for joint in ARM.joints]).start_at(q_start.tolist())
    gripper = SimGripper(world, devices.gripper)
    if holding:
        gripper.start_closed()
    _add_nozzle(world, settings, holding)
    _add_wing(world, settings, skin, housing)

    parts: dict[str, SimDevice] = {"arm": SimArm(world, ARM, devices.arm), "gripper": gripper}
    for name, X_GC in MOUNTS.items():
        parts[name] = SimCamera(
            world,
            getattr(devices, name),
            link="gripper",
            X_LC_drawn=X_GC,
            renderer=settings.renderer,
            seed=seed,
            name=f"teaching.{name}" if teaching else name,
        )
    for device in parts.values():
        device.actuate(0)
    if not teaching:
        world.settle(0.4)  # The nozzle leans over in its cup.
    return SimRig(world, parts)


def _add_nozzle(world: World, settings: RefuelWorld, holding: bool) -> None:
    X_WN = settings.nozzle.applied_to(NOZZLE_AT) @ inverse(X_NP)
    X_WS = pose((X_WN @ X_NS)[:3, 3])  # The post stays upright under a tilted cup.
    post = surroundings.post_link(height=X_WS[2, 3] - 0.002)
    world.add(
        [holder_link(), replace(post, joint=Joint(parent="holder", X_PJ=inverse(X_WN) @ X_WS))],
        X_WN,
    )
    world.anchor("holder", X_WN)

    nozzle = nozzle_link(settings.nozzle_mass_kg)
    tape = [visual.moved(X_NP) for visual in _tape(nozzle_part(), settings.nozzle)]
    nozzle = replace(nozzle, visuals=[*nozzle.visuals, *tape])
    world.add([nozzle], world.pose_of("gripper") @ X_GN if holding else X_WN)
    Hose(world, settings.hose_kg_per_m)


def _add_wing(world: World, settings: RefuelWorld, skin: Image, finish: Image) -> None:
    """The wing stays level; the adapter tilts with the housing that it is bolted to."""
    X_WP = settings.adapter.applied_to(ADAPTER_AT)
    X_WL = pose(X_WP[:3, 3])
    part = adapter_part()
    housing = surroundings.textured(surroundings.adapter_housing(), finish)
    adapter = Link(
        name="adapter",
        mass=5.0,
        inertia=(0.05, 0.05, 0.05),
        joint=Joint(parent="wing", X_PJ=inverse(X_WL) @ X_WP),
        colliders=ADAPTER_COLLIDERS,
        visuals=[*part.visuals, housing, *_tape(part, settings.adapter)],
        friction=0.3,
    )
    world.add([surroundings.wing_link(skin), adapter], X_WL)
    world.anchor("wing", X_WL)
    if settings.wing_settles_mm_s:
        sink = pose((0, 0, -settings.wing_settles_mm_s * 1e-3 * world.step_s))
        world.before_step.append(lambda: world.anchor("wing", sink @ world.mounts["wing"]))


def _tape(part: Part, placement: Placement) -> list[Visual]:
    if not placement.hidden_share:
        return []
    return [surroundings.cover(part, placement.hidden_share, placement.hidden_side_deg)]
