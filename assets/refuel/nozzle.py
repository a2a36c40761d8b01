"""The underwing nozzle, with a grip block for the robot, and the cup that it is stowed in.

The sizes are estimates. Frames: N is on the axis at the block's height, with z to the tip and x
away from the robot. P is at the centre of the block's face, with z into it. M is on the seat, where
the adapter's mating frame lies when the nozzle is pushed home and not yet turned.
"""

import math
from functools import cache

import numpy as np

from ...core.arrays import Pose
from ...core.pose import placed, pose, transform, turn_z
from ..body import Box, Cylinder, Link, box_inertia
from ..materials import ALUMINIUM, ANODISED, BRASS, RECESS, RED, RUBBER, STEEL, YELLOW
from ..meshes import ALONG_Y, arc, box, cylinder, extrude, lathe, moved, painted
from ..part import Part
from ..visual import Visual
from .adapter import LUG_FRAMES, LUG_THICKNESS, LUG_WIDTH, RING_RADIUS

X_NP = pose((-0.085, 0, 0), [[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
X_NM = pose((0, 0, 0.17))
X_NH = placed((0.105, 0, -0.115), (0, 135, 0))  # The end of the 45 degree inlet; z along the hose.

POCKET_SIDE, POCKET_DEPTH, POCKET_OFFSET = 0.023, 0.032, 0.028
# The pockets stand on a corner, so that a pin pulled sideways is centred by a vee.
POCKET_FRAMES = tuple(placed((x, 0, 0), (0, 0, 45)) for x in (-POCKET_OFFSET, POCKET_OFFSET))
_OCTAGON = (
    np.array(
        [(62, 24), (34, 48), (-34, 48), (-62, 24), (-62, -24), (-34, -48), (34, -48), (62, -24)]
    )
    * 1e-3
)

LOCK_TURN_RAD = math.radians(30)
SIDE_PLAY, END_PLAY = 0.0015, 0.0025  # Between the collar's hooks and the ring and lugs.
_STOP_RAD = LOCK_TURN_RAD + math.radians(2)
_HOOK_INNER, _HOOK_OUTER = RING_RADIUS + SIDE_PLAY, 0.048
_HOOK_BOTTOM, _HOOK_TOP = LUG_THICKNESS + END_PLAY, 0.014
_COLLAR_RADIUS = 0.0625
_FOOT_SIDE, _FOOT_BOTTOM, _CUP_DEPTH, _CUP_PLAY = 0.06, -0.16, 0.04, 0.0005


def _span(X: Pose, x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> Box:
    """The box between these bounds in the frame X."""
    size = (x[1] - x[0], y[1] - y[0], z[1] - z[0])
    return Box(size, X @ pose(np.mean([x, y, z], axis=1)))


def _square_tube(X: Pose, side: float, wall: float, z: tuple[float, float]) -> list[Box]:
    inner, outer = side / 2, side / 2 + wall
    turns = (turn_z(index * math.pi / 2) for index in range(4))
    return [_span(X @ turn, (inner, outer), (-outer, outer), z) for turn in turns]


def _hooks() -> list[Box]:
    """Three shelves with a gap for each lug, and the stops that let it turn one way only."""
    gap = LUG_WIDTH / 2 + SIDE_PLAY
    beside = (math.sqrt(_HOOK_INNER**2 - gap**2), _HOOK_OUTER)
    radial, shelf = (_HOOK_INNER, _HOOK_OUTER), (_HOOK_BOTTOM, _HOOK_TOP)
    boxes = []
    for X_ML in LUG_FRAMES:
        X = X_NM @ X_ML
        boxes += [
            _span(X, beside, (gap, gap + 0.007), (0, _HOOK_TOP)),
            _span(X, beside, (-gap - 0.007, -gap), shelf),
            _span(X @ turn_z(-_STOP_RAD), radial, (-0.014, -LUG_WIDTH / 2), (0, _HOOK_BOTTOM)),
            *(
                _span(X @ turn_z(angle), radial, (-0.0075, 0.0075), shelf)
                for angle in np.radians([30, 50, 70, 90])
            ),
        ]
    return boxes


@cache
def nozzle_part() -> Part:
    """The grip block, whose keypoints are the corners of its octagonal face."""
    square = np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)]) * POCKET_SIDE / 2
    pockets = [transform(X, square)[:, :2] for X in POCKET_FRAMES]
    screws = [
        cylinder(0.005, 0.003, (x, y, POCKET_DEPTH - 0.0015), sections=6)
        for x in (-0.068, 0.068)
        for y in (-0.054, 0.054)
    ]
    studs = [cylinder(0.007, 0.0004, (0, y, 0), sections=24) for y in (-0.029, 0.029)]
    visuals = (
        painted(STEEL, extrude(_OCTAGON, 0, POCKET_DEPTH, pockets), *screws),
        painted(ANODISED, box((0.16, 0.132, 0.006), (0, 0, POCKET_DEPTH + 0.003)), *studs),
        painted(RECESS, box((0.1, 0.04, 0.0004), (0, 0, POCKET_DEPTH - 0.0002))),
    )
    keypoints = np.column_stack([_OCTAGON, np.zeros(8)])
    return Part(name="nozzle", visuals=visuals, keypoints=keypoints, symmetry=2, face_radius=0.08)


@cache
def nozzle_body() -> tuple[Visual, ...]:
    """All that is seen of the nozzle but its grip block."""
    tip = X_NM[2, 3]
    body = [(0, -0.11), (0.04, -0.11), (0.046, -0.09), (0.046, 0.07), (0.054, 0.09), (0, 0.09)]
    collar = [(0.05, 0.09), (_COLLAR_RADIUS, 0.1), (_COLLAR_RADIUS, tip + 0.011)]
    collar += [(0.0595, tip + _HOOK_TOP), (_HOOK_OUTER, tip + _HOOK_TOP), (_HOOK_OUTER, tip)]
    gap = math.asin((LUG_WIDTH / 2 + SIDE_PLAY) / _HOOK_INNER)
    ends = (gap, math.tau / 3 - gap)
    outline = np.concatenate([arc(_HOOK_OUTER, *ends, 12), arc(_HOOK_INNER, *ends, 12)[::-1]])
    shelf = extrude(outline, _HOOK_BOTTOM, _HOOK_TOP)
    inlet = moved(cylinder(0.036, 0.14, (0, 0, -0.07)), X_NH)
    grips = [cylinder(0.016, 0.085, (0, y, 0.118), ALONG_Y, 16, 0.004) for y in (-0.1225, 0.1225)]
    return (
        painted(
            ALUMINIUM,
            lathe(body, sections=32),
            inlet,
            box((_FOOT_SIDE, _FOOT_SIDE, 0.05), (0, 0, _FOOT_BOTTOM + 0.025)),
            cylinder(0.009, 0.2, (0, 0, 0.118), ALONG_Y, 12),
        ),
        painted(RED, lathe(collar, sections=40), box((0.014, 0.008, 0.11), (0.01, 0.056, 0.0))),
        painted(STEEL, *(moved(shelf, X_NM @ X) for X in LUG_FRAMES)),
        painted(RUBBER, *grips, cylinder(_HOOK_OUTER, 0.004, (0, 0, tip - 0.002))),
        painted(BRASS, moved(cylinder(0.042, 0.03, sections=8), X_NH)),
    )


def nozzle_link(mass: float) -> Link:
    tip = X_NM[2, 3]
    half = _FOOT_SIDE / 2
    N = np.eye(4)
    colliders: list[Box | Cylinder] = [
        *_hooks(),
        Cylinder(_COLLAR_RADIUS, 0.06, pose((0, 0, tip - 0.04))),
        _span(X_NM, (-0.044, 0.044), (-0.044, 0.044), (-0.02, 0)),  # The seat.
        _span(N, (-0.016, 0.016), (-0.165, 0.165), (0.102, 0.134)),  # The handles.
        _span(N, (-0.046, 0.046), (-0.046, 0.046), (-0.11, 0.11)),
        _span(N, (-half, half), (-half, half), (_FOOT_BOTTOM, -0.11)),
        _span(X_NP, (-0.08, 0.08), (-0.066, 0.066), (POCKET_DEPTH, POCKET_DEPTH + 0.006)),
    ]
    for X_PK in POCKET_FRAMES:
        colliders += _square_tube(X_NP @ X_PK, POCKET_SIDE, 0.007, (0, POCKET_DEPTH))
    return Link(
        name="nozzle",
        mass=mass,
        inertia=box_inertia(mass, (0.13, 0.15, 0.3)),
        center_of_mass=(-0.005, 0, 0.01),
        colliders=colliders,
        visuals=[*nozzle_body(), *(visual.moved(X_NP) for visual in nozzle_part().visuals)],
        friction=0.5,
    )


@cache
def holder_link() -> Link:
    """A square cup on a short stem, in the frame of the nozzle that stands in it."""
    N, reach = np.eye(4), _FOOT_SIDE / 2 + 0.012
    boxes = [
        _span(N, (-reach, reach), (-reach, reach), (_FOOT_BOTTOM - 0.02, _FOOT_BOTTOM)),
        *_square_tube(
            N, _FOOT_SIDE + 2 * _CUP_PLAY, 0.0115, (_FOOT_BOTTOM, _FOOT_BOTTOM + _CUP_DEPTH)
        ),
    ]
    cup = [moved(box(shape.size), shape.X_LS) for shape in boxes]
    return Link(
        name="holder",
        mass=200.0,
        inertia=(20.0, 20.0, 20.0),
        colliders=boxes,
        visuals=[painted(YELLOW, *cup, cylinder(0.03, 0.06, (0, 0, _FOOT_BOTTOM - 0.05)))],
        friction=0.4,
    )


X_NS = pose((0, 0, _FOOT_BOTTOM - 0.08))  # The end of the holder's stem, where its post meets it.
