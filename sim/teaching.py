"""Teaches a simulated arm's cell, as an operator would the real one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

import numpy as np

from ..core.arrays import Array
from ..core.taught import SIMULATION, Taught, Waypoint
from .devices.camera import SimCamera
from .rig import SimRig

_FRAMES = 3  # Averaged into each goal image.


def teach_arm(
    plan: Sequence[Waypoint],
    joints_rad: Mapping[str, Array],
    encoder_step_rad: float,
    cell_at: Callable[[Waypoint], SimRig],
) -> Taught:
    images = {}
    for waypoint in plan:
        if waypoint.camera is None:
            continue
        with closing(cell_at(waypoint)) as rig:
            camera = rig.devices[waypoint.camera]
            assert isinstance(camera, SimCamera)
            mean = np.mean([camera.expose(index) for index in range(_FRAMES)], axis=0, dtype="f4")
            images[waypoint.name] = np.asarray(np.round(mean), np.uint8)
    step = encoder_step_rad
    readings = {each.name: np.round(joints_rad[each.name] / step) * step for each in plan}
    return Taught(made_on=SIMULATION, joints_rad=readings, images=images)
