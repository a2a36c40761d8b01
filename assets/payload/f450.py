"""The F450 with a load on a Cardan joint, as one tree of links."""

import math
from collections.abc import Sequence
from functools import cache

from trimesh import Trimesh

from ...core.pose import placed, pose
from ..body import Box, Joint, Link, box_inertia
from ..materials import ALUMINIUM, ANODISED, BLUE, GLASS, RED, RUBBER, WHITE
from ..meshes import box, cylinder, hull, moved, painted
from ..visual import Deferred, Visual
from . import datasheet
from .load import LOAD_SIZE, cable_looks, load_looks

CARDAN = ("cardan", "cable")  # Its joints: about x, then about y.
ROTOR_HEIGHT_M = 0.05
_SWING_LIMITS = (-math.radians(80), math.radians(80))


@cache
def _frame_looks() -> tuple[Visual, ...]:
    def arm(x: float, y: float) -> Trimesh:
        return hull(
            box((0.035, 0.035, 0.036), (0.2 * x, 0.2 * y, 0)),
            cylinder(0.019, 0.008, (x, y, 0.014), sections=8),
        )

    front, back = ([arm(x, y) for x, y, _ in datasheet.ROTORS if x * side > 0] for side in (1, -1))
    motors = [cylinder(0.014, 0.028, (x, y, 0.032), sections=12) for x, y, _ in datasheet.ROTORS]
    legs = [box((0.008, 0.008, 0.06), (x, y, -0.018)) for x, y, _ in datasheet.ROTORS]
    plates = [box((0.11, 0.11, 0.003), (0, 0, 0.02)), box((0.18, 0.11, 0.003), (0, 0, -0.02))]
    return (
        painted(RED, *front),
        painted(WHITE, *back, *legs),
        painted(ANODISED, *plates, cylinder(0.012, 0.02, (0, 0, -0.03), sections=8)),
        painted(ALUMINIUM, *motors),
        painted(BLUE, box((0.14, 0.045, 0.035), (0, 0, 0.04))),
        painted(GLASS, moved(box((0.03, 0.03, 0.024), (0, 0, -0.016)), datasheet.X_BC)),
    )


@cache
def propeller() -> Visual:
    radius = datasheet.ROTOR_RADIUS_M
    blade = hull(
        box((0.04, 0.024, 0.003), (0.4 * radius, 0, 0)),
        box((radius, 0.008, 0.002), (radius / 2, 0, 0)),
    )
    return painted(RUBBER, blade, moved(blade, placed(rpy_deg=(0, 0, 180))))


def f450_links(payload_kg: float, cable_m: float, pivot_m: float) -> Sequence[Link]:
    """The cable is a light, rigid rod. Its tension is measured, since a real one cannot push."""
    roll = Joint(
        parent="quadrotor",
        kind="revolute",
        X_PJ=pose((0, 0, -pivot_m)),
        axis=(1, 0, 0),
        limits=_SWING_LIMITS,
    )
    pitch = Joint(parent="cardan", kind="revolute", axis=(0, 1, 0), limits=_SWING_LIMITS)
    return (
        Link(
            name="quadrotor",
            mass=datasheet.MASS_KG,
            inertia=datasheet.INERTIA,
            colliders=[Box((0.4, 0.4, 0.1))],
            visuals=_frame_looks(),
        ),
        Link(name="cardan", mass=1e-4, inertia=(1e-8,) * 3, joint=roll),
        Link(
            name="cable",
            mass=1e-4,
            inertia=(1e-8,) * 3,
            joint=pitch,
            visuals=Deferred(lambda: cable_looks(cable_m)),
        ),
        Link(
            name="payload",
            mass=payload_kg,
            inertia=box_inertia(payload_kg, LOAD_SIZE),
            joint=Joint(parent="cable", X_PJ=pose((0, 0, -cable_m))),
            colliders=[Box(LOAD_SIZE)],
            visuals=load_looks(),
        ),
    )
