"""The Ohmni's passive parts and the dock's: the mast's spring, the neck, and the sprung pins."""

import math

import numpy as np

from ...assets.dock import datasheet as sheet
from ...assets.dock.ohmni import MAST, PADS, ohmni_links
from ...assets.dock.station import PINS, dock_links
from ...core.arrays import Pose
from ...core.constants import GRAVITY
from ..bullet import bullet
from ..joints import Joints
from ..world import Contacts, World
from .settings import DockWorld

CIRCUIT = tuple(zip(PADS, PINS, strict=True))
_MAST_M = sheet.NECK[2] - sheet.MAST_FOOT[2]
MAST_INERTIA = (sheet.MAST_KG / 3 + sheet.HEAD_KG) * _MAST_M**2  # About its foot.
_TOPPLING_NM = (sheet.MAST_KG / 2 + sheet.HEAD_KG) * _MAST_M * GRAVITY  # For each radian.
_MAST_DAMPING = 0.08  # Of critical.
_NECK_TORQUE_NM = 1.5


def add_ohmni(world: World, settings: DockWorld, X_WB: Pose) -> None:
    left, right = (1 + error / 100 for error in settings.wheel_error_pct)
    sway = math.tau * settings.mast_hz
    X_WB = X_WB.copy()
    X_WB[2, 3] = (max(left, right) - 1) * sheet.WHEEL_RADIUS_M
    world.add(ohmni_links((left, right), 2 * _MAST_DAMPING * sway * MAST_INERTIA), X_WB)
    neck, tilt = Joints(world, ["head"]), math.radians(settings.neck_tilt_deg)
    neck.start_at([tilt])
    neck.drive([tilt], None, [_NECK_TORQUE_NM])

    mast, stiffness = Joints(world, MAST), MAST_INERTIA * sway**2 + _TOPPLING_NM
    # The drawing shows the mast as it stands under its own weight.
    foot = world.pose_of("mast")
    preload = GRAVITY * sum(
        link.mass * float(foot[:3, 0] @ (center[:3] - foot[:3, 3]))
        for link in world.bodies[-1]
        if link.name in ("mast", "head")
        for center in [world.pose_of(link.name) @ (*link.center_of_mass, 1)]
    )

    def spring() -> None:
        roll, pitch = mast.positions()
        mast.push((-stiffness * roll, -stiffness * pitch - preload))

    world.before_step.append(spring)


def add_dock(world: World) -> None:
    """At the origin, on a mount that events may move."""
    world.add(dock_links(), np.eye(4))
    world.anchor("dock", np.eye(4))
    for fixture in ("floor", "wall"):
        world.set_colliding("dock", fixture, False)
    # A preloaded spring pushes almost evenly over so short a travel.
    Joints(world, PINS).drive([0.0, 0.0], None, [sheet.PIN_FORCE_N] * 2)


class Touch:
    """What the robot touches besides the floor, as of the last physics step."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._robot, self._floor = world.handles["ohmni"].body, world.handles["floor"].body
        self._parts = {name for name, link in world.handles.items() if link.body == self._robot}
        self.forces: Contacts = {}  # By the robot's link, and then the other.
        world.after_step.append(self._feel)

    @property
    def circuit_closed(self) -> bool:
        return all(pair in self.forces for pair in CIRCUIT)

    def _feel(self) -> None:
        self.forces = {}
        points = bullet.getContactPoints(self._robot, physicsClientId=self._world.client)
        if any(point[2] != self._floor and point[9] > 0 for point in points):
            for (first, second), force in self._world.contacts().items():
                if first in self._parts and second != "floor":
                    self.forces[first, second] = force
                elif second in self._parts and first != "floor":
                    self.forces[second, first] = -force
