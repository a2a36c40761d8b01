"""The Summit-XL Steel with its UR5, magnet and cameras, as one body."""

import math
from dataclasses import replace
from functools import cache

from ...core.pose import placed, pose
from ..body import Box, Cylinder, Link, Vector
from ..materials import ALUMINIUM, ANODISED, GLASS, RUBBER, STEEL, WHITE
from ..meshes import ALONG_Y, box, cylinder, moved, painted
from ..ur5 import ur5_links
from ..visual import Visual
from .datasheet import (
    ARM_FORWARD_M,
    CHASSIS_KG,
    CHASSIS_M,
    DECK_M,
    FOAM_M,
    MAGNETS,
    PAD_RADIUS_M,
    TOOL_M,
    WHEEL_RADIUS_M,
    WHEEL_WIDTH_M,
    WHEELS,
)
from .kinematics import ARM, X_BF, X_LC

CHASSIS, TOOL_LINK = "chassis", "wrist_3"
_ARM_BASE_KG, _TOOL_KG, _CAMERA_KG = 4.0, 0.9, 0.2
_PAD_M = 0.012  # The thickness of the magnets and their plate.
_ROLLERS = 8


@cache
def robot_links() -> tuple[Link, ...]:
    shoulder, upper_arm, forearm, wrist_1, wrist_2, wrist_3 = ur5_links(CHASSIS, ARM)
    return _chassis(), shoulder, upper_arm, forearm, _filming(wrist_1), wrist_2, _tooled(wrist_3)


def _chassis() -> Link:
    length, width, height = CHASSIS_M
    middle = (0, 0, DECK_M - height / 2)
    camera = [visual.moved(X_BF @ pose((0, 0, -0.002))) for visual in _camera()]
    return Link(
        name=CHASSIS,
        mass=CHASSIS_KG + _ARM_BASE_KG,
        inertia=(4.6, 6.2, 7.4),
        center_of_mass=(0, 0, 0.25),
        colliders=[Box(CHASSIS_M, pose(middle))],
        visuals=[
            painted(WHITE, box((length - 0.02, width, 0.22), (0, 0, DECK_M - 0.12))),
            painted(
                ANODISED,
                box((length - 0.02, 0.3, 0.215), (0, 0, 0.172)),
                box((length - 0.01, width + 0.004, 0.012), (0, 0, DECK_M - 0.006)),
            ),
            painted(ALUMINIUM, cylinder(0.074, 0.02, (ARM_FORWARD_M, 0, DECK_M + 0.01))),
            *(visual for x, y, hand in WHEELS for visual in _wheel((x, y, WHEEL_RADIUS_M), hand)),
            *camera,
        ],
    )


def _wheel(at: Vector, hand: int) -> list[Visual]:
    """Drawn at rest; `sim.devices.mecanum_base` gives its forces."""
    roller = cylinder(0.022, 0.09, (0, 0, 0.025 - WHEEL_RADIUS_M), (0, 90, 45 * hand), sections=6)
    rollers = [moved(roller, placed(at, (0, 360 * k / _ROLLERS, 0))) for k in range(_ROLLERS)]
    hub = cylinder(0.085, WHEEL_WIDTH_M, at, ALONG_Y, sections=12)
    return [painted(STEEL, hub), painted(RUBBER, *rollers)]


def _camera() -> list[Visual]:
    """A D435, behind the origin of its colour camera."""
    return [
        painted(ALUMINIUM, box((0.09, 0.025, 0.023), (0.03, 0, -0.0135))),
        painted(GLASS, box((0.084, 0.02, 0.002), (0.03, 0, -0.001))),
    ]


def _filming(wrist: Link) -> Link:
    x, y, _ = X_LC[:3, 3]
    bracket = box((0.008, 0.02 - y, 0.03), (x - 0.029, y / 2, 0))
    post = box((0.05, 0.02, 0.03), (x - 0.002, 0, 0))
    camera = [visual.moved(X_LC) for visual in _camera()]
    return replace(
        wrist,
        mass=wrist.mass + _CAMERA_KG,
        colliders=[*wrist.colliders, Box((0.09, 0.025, 0.025), X_LC @ pose((0.03, 0, -0.0125)))],
        visuals=[*wrist.visuals, painted(ANODISED, bracket, post), *camera],
    )


def _tooled(flange: Link) -> Link:
    """Only what is rigid collides: the rod, and the pad where it sits once the foam is flat."""
    foam_end = TOOL_M - _PAD_M
    rod = foam_end - FOAM_M
    plates = [cylinder(PAD_RADIUS_M, 0.004, (0, 0, z)) for z in (rod - 0.002, foam_end + 0.002)]
    magnets = [cylinder(0.0175, 0.008, (x, y, TOOL_M - 0.004), sections=8) for x, y in MAGNETS]
    mass = flange.mass + _TOOL_KG
    return replace(
        flange,
        mass=mass,
        center_of_mass=(0, 0, 0.11 * _TOOL_KG / mass),
        inertia=(0.0045, 0.0045, _TOOL_KG * PAD_RADIUS_M**2 / 2),
        colliders=[
            Cylinder(0.036, rod, pose((0, 0, rod / 2 - 0.03))),
            Box((PAD_RADIUS_M * math.sqrt(2),) * 2 + (_PAD_M,), pose((0, 0, rod + _PAD_M / 2))),
        ],
        visuals=[
            *flange.visuals,
            painted(STEEL, cylinder(0.012, rod, (0, 0, rod / 2), sections=10), *magnets),
            painted(ALUMINIUM, *plates),
            painted(RUBBER, cylinder(PAD_RADIUS_M - 0.004, FOAM_M, (0, 0, rod + FOAM_M / 2))),
        ],
    )
