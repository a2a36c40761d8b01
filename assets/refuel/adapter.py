"""The wing's bottom-loading adapter: three lugs and three slots on a ring.

Only the nominal size is published. Every dimension here is an estimate, so this conforms to no
standard. The frame P is at the centre of the ring's end face, with z into the wing.
"""

import math
from functools import cache

import numpy as np

from ...core.pose import placed, pose, turn_z
from ..body import Box, Cylinder
from ..materials import ANODISED, BRASS, RECESS, STEEL
from ..meshes import arc, cylinder, extrude, lathe, moved, painted
from ..part import Part

SYMMETRY = 3
RING_RADIUS, BORE_RADIUS, RING_HEIGHT = 0.038, 0.030, 0.025
LUG_RADIUS, LUG_WIDTH, LUG_THICKNESS = 0.0445, 0.014, 0.006
SLOT_WIDTH, SLOT_DEPTH = 0.010, 0.005
FLANGE_RADIUS, FLANGE_THICKNESS = 0.070, 0.006
HOUSING_RADIUS, HOUSING_HEIGHT = 0.105, 0.11
HOUSING_Z = RING_HEIGHT + FLANGE_THICKNESS + HOUSING_HEIGHT / 2
LUG_FRAMES = tuple(turn_z(index * math.tau / SYMMETRY) for index in range(SYMMETRY))

_LUG = Box(
    (LUG_RADIUS - BORE_RADIUS, LUG_WIDTH, LUG_THICKNESS),
    pose(((LUG_RADIUS + BORE_RADIUS) / 2, 0, LUG_THICKNESS / 2)),
)
ADAPTER_COLLIDERS: tuple[Box | Cylinder, ...] = (
    Cylinder(RING_RADIUS, RING_HEIGHT, pose((0, 0, RING_HEIGHT / 2))),
    Cylinder(FLANGE_RADIUS, FLANGE_THICKNESS, pose((0, 0, RING_HEIGHT + FLANGE_THICKNESS / 2))),
    Cylinder(HOUSING_RADIUS, HOUSING_HEIGHT, pose((0, 0, HOUSING_Z))),
    *(Box(_LUG.size, X @ _LUG.X_LS) for X in LUG_FRAMES),
)


@cache
def adapter_part() -> Part:
    """Its keypoints alternate between the middle of a lug's tip and of a slot's outer mouth."""

    def to_slot(radius: float) -> float:
        return math.pi / SYMMETRY - math.asin(SLOT_WIDTH / 2 / radius)

    half = LUG_WIDTH / 2
    rim = arc(RING_RADIUS, math.asin(half / RING_RADIUS), to_slot(RING_RADIUS), 9)
    bore = arc(BORE_RADIUS, to_slot(BORE_RADIUS), -to_slot(BORE_RADIUS), 17)
    tip = [(LUG_RADIUS, -half), (LUG_RADIUS, half)]
    segment = extrude(np.concatenate([rim[::-1] * (1, -1), tip, rim, bore]), 0, LUG_THICKNESS)
    wall = [(RING_RADIUS, LUG_THICKNESS), (RING_RADIUS, RING_HEIGHT)]
    inside = [(BORE_RADIUS, RING_HEIGHT), (BORE_RADIUS, LUG_THICKNESS)]
    slot_floor = [(BORE_RADIUS + 1e-4, SLOT_DEPTH), (RING_RADIUS - 1e-4, SLOT_DEPTH)]
    bolts = [
        moved(cylinder(0.0055, 0.004, (0.058, 0, RING_HEIGHT - 0.002), sections=6), turn_z(angle))
        for angle in np.radians(np.arange(30, 360, 60))
    ]
    flange_z = RING_HEIGHT + FLANGE_THICKNESS / 2
    visuals = (
        painted(
            STEEL,
            *(moved(segment, X) for X in LUG_FRAMES),
            lathe(wall, sections=60),
            lathe(inside, sections=60),
            *bolts,
        ),
        painted(ANODISED, cylinder(FLANGE_RADIUS, FLANGE_THICKNESS, (0, 0, flange_z), sections=72)),
        painted(
            RECESS,
            lathe(slot_floor, sections=60),
            cylinder(BORE_RADIUS, 0.002, (0, 0, 0.02), sections=60),
        ),
        painted(BRASS, cylinder(0.019, 0.004, (0, 0, 0.017), sections=48)),
    )
    radii = np.tile([LUG_RADIUS, RING_RADIUS], SYMMETRY)
    keypoints = np.array([(placed(rpy_deg=(0, 0, 60 * i)))[:3, 0] * r for i, r in enumerate(radii)])
    return Part(
        name="adapter",
        visuals=visuals,
        keypoints=keypoints,
        symmetry=SYMMETRY,
        face_radius=FLANGE_RADIUS,
    )
