"""Turns the triangles that face the camera into planes to test rays against.

A ray d meets a triangle where it lies inside the three planes through the camera and an edge,
at the point d / (PLANE . d). That holds for corners behind the camera too, so nothing is clipped.
"""

import math

import numpy as np

from ...core.arrays import Array, Pose
from .compiling import Buffer, inlined, kernel, scratch
from .lanes import LANES, Lanes, bits, lowest_bit, most, sqrt, store, where
from .scene import Scene
from .vectors import (
    Vector,
    cross,
    dot,
    length,
    load_vector,
    minus,
    plus,
    times,
    transformed,
    unit,
    vector_at,
)

# Columns of a triangle. Edge n is the inward unit normal of the plane opposite corner n.
EDGE_0, EDGE_1, EDGE_2, PLANE = 0, 3, 6, 9
STEEPNESS = 12  # The length of PLANE.
BALL, RADIUS = 13, 16  # Round the unit rays that meet it.
WEIGHT_1, WEIGHT_2 = 17, 18  # Times (edge . point), the barycentric weights of corners 1 and 2.
_COLUMNS = 19
SOURCE, ITEM, INSTANCE = 0, 1, 2  # Columns of its origin in the scene.


def facing_triangles(
    scene: Scene, X_WN: Array, X_WC: Pose, half_angle: float
) -> tuple[Buffer, Buffer, Buffer]:
    """The triangles that may show within a cone round the camera's axis, and their origins.

    Then each item's pose in the camera's frame.
    """
    capacity = len(scene.corners) * LANES
    triangles = scratch("triangles", (capacity, _COLUMNS))
    origins = scratch("origins", (capacity, 3), np.int32)
    X_CI = scratch("item poses", (len(scene.nodes), 4, 4))
    _place(X_WN, scene.nodes, X_WC, X_CI)
    count = _set_up(
        scene.balls,
        scene.first_chunks,
        scene.corners,
        scene.instances,
        X_CI,
        half_angle,
        scratch("staged", (_COLUMNS, LANES)),
        triangles,
        origins,
    )
    return triangles[:count], origins[:count], X_CI


@kernel
def _place(X_WN: Array, nodes: Buffer, X_WC: Pose, X_CI: Buffer) -> None:
    """In double precision, so that a camera far from the origin sees no worse."""
    for item, node in enumerate(nodes):
        for column in range(4):
            is_point = X_CI[item, 3, column] = column == 3
            for row in range(3):
                total = 0.0
                for axis in range(3):
                    total += X_WC[axis, row] * (X_WN[node, axis, column] - is_point * X_WC[axis, 3])
                X_CI[item, row, column] = total


@inlined
def _misses(X_CI: Buffer, ball: Buffer, half_angle: float) -> bool:
    x, y, z = transformed(X_CI, vector_at(ball, 0))
    outside = sqrt(x * x + y * y) * math.cos(half_angle) - z * math.sin(half_angle)
    return bool(bits(outside > ball[3]))


@inlined
def _stage(vector: Vector, staged: Buffer, column: int) -> None:
    store(vector[0], staged, column)
    store(vector[1], staged, column + 1)
    store(vector[2], staged, column + 2)


@inlined
def _stage_edge(a: Vector, b: Vector, staged: Buffer, column: int) -> Lanes:
    """Returns |a x b|. The neighbour's edge is the exact negative, so no ray slips between."""
    doubled = cross(minus(b, a), plus(a, b))
    size = length(doubled)
    _stage(times(doubled, 1.0 / size), staged, column)
    return size * 0.5


@kernel
def _set_up(
    balls: Buffer,
    first_chunks: Buffer,
    corners: Buffer,
    instances: Buffer,
    X_CI: Buffer,
    half_angle: float,
    staged: Buffer,
    triangles: Buffer,
    origins: Buffer,
) -> int:
    count, view_chord = 0, 2 * math.sin(half_angle / 2)
    for item in range(len(balls)):
        if _misses(X_CI[item], balls[item], half_angle):
            continue
        for chunk in range(first_chunks[item], first_chunks[item + 1]):
            a = transformed(X_CI[item], load_vector(corners, chunk, 0))
            b = transformed(X_CI[item], load_vector(corners, chunk, 3))
            c = transformed(X_CI[item], load_vector(corners, chunk, 6))
            normal = cross(minus(b, a), minus(c, a))
            volume = dot(normal, a)
            if not bits(volume < 0.0):
                continue
            to_a, to_b, to_c = unit(a), unit(b), unit(c)
            ball = unit(plus(plus(to_a, to_b), to_c))
            radius = most(length(minus(to_a, ball)), length(minus(to_b, ball)))
            radius = most(radius, length(minus(to_c, ball)))
            radius = where(radius < 1.4, radius, 2.0)  # A cap past a hemisphere is not convex.
            in_view = length((ball[0], ball[1], ball[2] - 1.0)) <= radius + view_chord
            kept = bits((volume < 0.0) & in_view)
            if not kept:
                continue
            _stage_edge(b, c, staged, EDGE_0)
            store(_stage_edge(c, a, staged, EDGE_1) / (0.0 - volume), staged, WEIGHT_1)
            store(_stage_edge(a, b, staged, EDGE_2) / (0.0 - volume), staged, WEIGHT_2)
            plane = times(normal, 1.0 / volume)
            _stage(plane, staged, PLANE)
            store(length(plane), staged, STEEPNESS)
            _stage(ball, staged, BALL)
            store(radius, staged, RADIUS)
            while kept:
                lane = lowest_bit(kept)
                kept &= kept - 1
                for column in range(_COLUMNS):
                    triangles[count, column] = staged[column, lane]
                origins[count, SOURCE], origins[count, ITEM] = chunk * LANES + lane, item
                origins[count, INSTANCE] = instances[item]
                count += 1
    return count
