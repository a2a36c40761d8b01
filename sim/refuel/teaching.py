"""Teaches the simulated cell."""

from collections.abc import Sequence

from ...core.taught import Taught, Waypoint
from ..rig import SimRig
from ..teaching import teach_arm
from .cell import build_cell
from .layout import waypoint_joints
from .settings import RefuelDevices, RefuelWorld


def teach(
    plan: Sequence[Waypoint], world: RefuelWorld, devices: RefuelDevices, seed: int
) -> Taught:
    """With this run's lenses, mounts and noise, but the nominal poses, light and scenery."""
    nominal, joints = RefuelWorld(renderer=world.renderer), waypoint_joints()

    def cell_at(waypoint: Waypoint) -> SimRig:
        holding, q = waypoint.camera == "up_camera", joints[waypoint.name]
        return build_cell(nominal, devices, seed, q, holding=holding, teaching=True)

    return teach_arm(plan, joints, devices.arm.encoder_step_rad, cell_at)
