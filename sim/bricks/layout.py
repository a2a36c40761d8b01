"""Where everything stands on a site. The world's frame is the wall's: x along it from its start."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...assets.bricks.brick import KINDS, Color
from ...core.arrays import Array, Pose
from ...core.pose import from_rotvec, pose, transform, turn_z
from ...core.randomness import stream
from .settings import BricksWorld

_BETWEEN_STACKS_M, _BETWEEN_COLORS_M = 0.1, 0.5  # As in the competition.
_LOW_STACKS_UP_TO = 8  # So many of a colour are stacked two high, and more three high.
BOARD_M = 0.018
BOARD_WIDTH_M = 0.24
_ROOM_M = 2.7  # From the wall and the piles to the site's own walls.
_OBSTACLE_CLEAR_M = 2.3  # From the wall, the piles, the start and each other.


@dataclass(frozen=True)
class Stack:
    color: Color
    count: int
    X_WS: Pose  # The middle of the top of the board that it stands on.


@dataclass(frozen=True)
class Layout:
    stacks: list[Stack]
    X_WR: Pose  # The middle of the row, with x along it.
    wall: Array  # (2, 2): the ends of each of these three lines.
    row: Array
    gap: Array  # The shortest from the wall to the row.
    corners: Array  # (2, 2): the site's least and greatest x and y.
    obstacles: list[Array]


def lay_out(settings: BricksWorld, wall_m: float, stock: Mapping[Color, int]) -> Layout:
    rng = stream(settings.scenery, "layout")
    stacks, row_m = _row(stock, math.radians(settings.piles.tilt_deg), rng)
    wall = np.array([[0.0, 0.0], [wall_m, 0.0]])
    X_WR = _row_pose(settings, wall, row_m)
    row = _ends(X_WR, row_m)
    start = np.array(settings.start.pose[:2])
    dragged = np.array([*(settings.pile_shift.by_m if settings.pile_shift else (0, 0)), 0])
    rows = row, _ends(X_WR @ pose(dragged), row_m)
    points = np.concatenate([wall, *rows])
    corners = np.array(
        [
            np.minimum(points.min(axis=0) - _ROOM_M, start - 1),
            np.maximum(points.max(axis=0) + _ROOM_M, start + 1),
        ]
    )
    obstacles: list[Array] = []
    for spot in rng.uniform(corners[0] + 0.9, corners[1] - 0.9, (200, 2)):
        others = [start, *obstacles, *(_nearest(line, spot) for line in (wall, *rows))]
        clear = np.linalg.norm(np.array(others) - spot, axis=1).min() > _OBSTACLE_CLEAR_M
        if clear and len(obstacles) < settings.obstacles:
            obstacles.append(spot)
    stacks = [Stack(stack.color, stack.count, X_WR @ stack.X_WS) for stack in stacks]
    return Layout(stacks, X_WR, wall, row, _gap(wall, row), corners, obstacles)


def _row(
    stock: Mapping[Color, int], tilt_rad: float, rng: np.random.Generator
) -> tuple[list[Stack], float]:
    """The stacks in the row's own frame, and its length."""
    colors = [color for color, count in stock.items() if count]
    stacks, x = [], 0.0
    for index in rng.permutation(len(colors)):
        color, length = colors[index], KINDS[colors[index]].length_m
        high = 2 if stock[color] <= _LOW_STACKS_UP_TO else 3
        for left in range(stock[color], 0, -high):
            side, tilt = rng.uniform(0, math.tau), rng.uniform(0, tilt_rad)
            R = from_rotvec((tilt * math.cos(side), tilt * math.sin(side), 0))
            z = BOARD_M + (abs(R[2, 0]) * length + abs(R[2, 1]) * BOARD_WIDTH_M) / 2
            stacks.append(Stack(color, min(left, high), pose((x + length / 2, 0, z), R)))
            x += length + _BETWEEN_STACKS_M
        x += _BETWEEN_COLORS_M - _BETWEEN_STACKS_M
    length = x - _BETWEEN_COLORS_M
    return [Stack(s.color, s.count, pose((-length / 2, 0, 0)) @ s.X_WS) for s in stacks], length


def _row_pose(settings: BricksWorld, wall: Array, row_m: float) -> Pose:
    """Out along the bearing until the gap is as asked. A step of what is missing is safe."""
    piles = settings.piles
    bearing = math.radians(piles.bearing_deg)
    X_WR = pose((*wall.mean(axis=0), 0)) @ turn_z(math.radians(piles.heading_deg))
    missing = piles.distance_m
    while missing > 1e-4:
        X_WR[:2, 3] += missing * np.array([math.cos(bearing), math.sin(bearing)])
        missing = piles.distance_m - math.dist(*_gap(wall, _ends(X_WR, row_m)))
    return X_WR


def _ends(X_WR: Pose, length: float) -> Array:
    return transform(X_WR, [(-length / 2, 0, 0), (length / 2, 0, 0)])[:, :2]


def _nearest(line: Array, point: Array) -> Array:
    along = line[1] - line[0]
    share = np.clip((point - line[0]) @ along / (along @ along), 0, 1)
    nearest: Array = line[0] + share * along
    return nearest


def _gap(first: Array, second: Array) -> Array:
    pairs = [(_nearest(first, end), end) for end in second]
    pairs += [(end, _nearest(second, end)) for end in first]
    return np.array(min(pairs, key=lambda pair: math.dist(*pair)))
