"""Teaches the simulated cell, as an operator would the real one."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from ...core.taught import Taught, Waypoint
from ..devices.camera import SimCamera
from .cell import build_cell
from .layout import waypoint_joints
from .settings import RefuelDevices, RefuelWorld

_FRAMES = 3  # Averaged into each goal image.


def teach(
    plan: Sequence[Waypoint], world: RefuelWorld, devices: RefuelDevices, seed: int
) -> Taught:
    """With this run's lenses, mounts and noise, but the nominal poses, light and scenery."""
    nominal = RefuelWorld(renderer=world.renderer)
    joints, images = waypoint_joints(), {}
    for waypoint in plan:
        if waypoint.camera is None:
            continue
        holding = waypoint.camera == "up_camera"
        q = joints[waypoint.name]
        with closing(build_cell(nominal, devices, seed, q, holding=holding, teaching=True)) as rig:
            camera = rig.devices[waypoint.camera]
            assert isinstance(camera, SimCamera)
            mean = np.mean([camera.expose(index) for index in range(_FRAMES)], axis=0, dtype="f4")
            images[waypoint.name] = np.asarray(np.round(mean), np.uint8)
    step = devices.arm.encoder_step_rad
    readings = {waypoint.name: np.round(joints[waypoint.name] / step) * step for waypoint in plan}
    return Taught(made_on="simulation", joints_rad=readings, images=images)
