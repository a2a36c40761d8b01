"""Random arrangements of bricks for training frames: piles, walls and strays."""

import math
from dataclasses import dataclass, field

import numpy as np

from ...assets.bricks.brick import COLORS, HEIGHT_M, KINDS, WIDTH_M, Color
from ...core.arrays import Pose
from ...core.pose import placed, pose


@dataclass
class Layout:
    bricks: list[tuple[Color, Pose]] = field(default_factory=list)
    boards: list[tuple[Color, Pose]] = field(
        default_factory=list
    )  # The tops of those under stacks.
    X_WM: Pose = field(default_factory=pose)  # The mat that the wall stands on.


def random_layout(rng: np.random.Generator) -> Layout:
    """One pile and one wall, each round its own spot, and perhaps some bricks that fell."""
    layout = Layout()
    bearing = rng.uniform(0, math.tau)
    apart = rng.uniform(2.5, 8) * np.array((math.cos(bearing), math.sin(bearing), 0))
    layout.X_WM = placed(apart, (0, 0, rng.uniform(0, 360)))
    _add_wall(rng, layout)
    _add_pile(rng, layout)
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        aside = (rng.uniform(-2, 2), rng.choice([-1, 1]) * rng.uniform(0.8, 1.6), HEIGHT_M / 2)
        roll = float(rng.choice([0, 0, 90, 180, 270]))
        X_WG = layout.X_WM if rng.random() < 0.5 else pose()
        layout.bricks.append((any_color(rng), X_WG @ placed(aside, (roll, 0, rng.uniform(0, 360)))))
    return layout


def any_color(rng: np.random.Generator) -> Color:
    return COLORS[rng.choice(3, p=(0.5, 0.3, 0.2))]


def _add_wall(rng: np.random.Generator, layout: Layout) -> None:
    joint = rng.uniform(0, 0.004) if rng.random() < 0.15 else rng.uniform(0.008, 0.025)
    length = rng.uniform(0.3, 3.6)
    start, color, sloppiness = -length / 2, any_color(rng), rng.uniform(0, 1) ** 3
    for layer in range(rng.choice([1, 1, 1, 2, 2, 2, 2, 4])):
        along = 0.0
        while along < length - 0.15:
            color = color if rng.random() < 0.15 else any_color(rng)
            side, turn = sloppiness * rng.normal(0, (0.01, 1.2))
            at = (start + along + KINDS[color].length_m / 2, side, (layer + 0.5) * HEIGHT_M)
            layout.bricks.append((color, layout.X_WM @ placed(at, (0, 0, turn))))
            along += KINDS[color].length_m + joint
        length *= min(1, rng.uniform(0.3, 1.3))


def _add_pile(rng: np.random.Generator, layout: Layout) -> None:
    """A row of stacks for each colour, end to end or side by side."""
    end_to_end, gap = rng.random() < 0.85, rng.choice([0.1, 0.1, rng.uniform(0.01, 0.2)])
    along, boarded = rng.uniform(-2.5, -1.5), rng.random() < 0.7
    untidy = rng.choice([0, 0, rng.uniform(0, 1.5)])
    for index in rng.permutation(3):
        color = COLORS[index]
        span = KINDS[color].length_m if end_to_end else WIDTH_M
        for _ in range(rng.integers(1, 5 - index)):
            lean = rng.uniform(-6, 6, 2) * rng.random() * boarded
            heading = untidy * rng.normal(0, 2) + (0 if end_to_end else 90)
            lift = (
                float(np.abs(np.radians(lean)) @ (WIDTH_M, KINDS[color].length_m)) / 2
                + 0.02 * boarded
            )
            X_WS = placed((along + span / 2, untidy * rng.normal(0, 0.015), lift), (*lean, heading))
            if boarded:
                layout.boards.append((color, X_WS))
            for level in range(rng.choice([1, 1, 2, 2, 2, 2, 3])):
                at = (*untidy * rng.normal(0, 0.006, 2), (level + 0.5) * HEIGHT_M)
                layout.bricks.append((color, X_WS @ placed(at, (0, 0, untidy * rng.normal()))))
            along += span + gap
        along += rng.uniform(0.1, 0.6)
