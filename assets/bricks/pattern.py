"""A wall's pattern: where each brick goes, and whether it can be built.

The wall's frame L is on the floor at the start of its centre line, with x along it and z up.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...core.arrays import Pose
from ...core.errors import InputError
from ...core.pose import pose
from .brick import COLORS, HEIGHT_M, KINDS, Color

JOINT_M = 0.015  # The gap between neighbours.
MARGIN_M = 0.03  # A wall must stand though a load is this far from where it should be.

_RANDOM_SHARES = (4 / 7, 2 / 7, 1 / 7)  # Of red, green and blue in the challenge's walls.
_RANDOM_LENGTH_M = 4.0  # Of the challenge's mat.


@dataclass(frozen=True)
class Slot:
    color: Color
    layer: int  # From 0, on the floor.
    x_m: float  # Of the brick's centre.

    @property
    def z_m(self) -> float:
        return (self.layer + 0.5) * HEIGHT_M

    @property
    def X_LB(self) -> Pose:
        return pose((self.x_m, 0.0, self.z_m))

    @property
    def ends_m(self) -> tuple[float, float]:
        half = KINDS[self.color].length_m / 2
        return self.x_m - half, self.x_m + half


@dataclass(frozen=True)
class Pattern:
    layers: tuple[tuple[Color, ...], ...]  # From the bottom up. Each starts at x = 0.

    def slots(self, joint_m: float = JOINT_M) -> list[Slot]:
        """In the order of building: layer by layer, with rising x."""
        slots = []
        for layer, colors in enumerate(self.layers):
            start = 0.0
            for color in colors:
                slots.append(Slot(color, layer, start + KINDS[color].length_m / 2))
                start += KINDS[color].length_m + joint_m
        return slots

    def length_m(self, joint_m: float = JOINT_M) -> float:
        return max(slot.ends_m[1] for slot in self.slots(joint_m))

    @property
    def counts(self) -> Counter[Color]:
        return Counter(chain.from_iterable(self.layers))

    @property
    def text(self) -> str:
        """On one line, as `parse_pattern` reads it."""
        return " / ".join(" ".join(color[0].upper() for color in layer) for layer in self.layers)


def check_pattern(
    pattern: Pattern,
    *,
    joint_m: float = JOINT_M,
    max_layers: int | None = None,
    max_length_m: float = math.inf,
    stock: Mapping[Color, int] | None = None,
    source: str = "the pattern",
) -> None:
    """Raises InputError with every reason why it cannot be built."""
    reasons, layers, length_m = [], len(pattern.layers), pattern.length_m(joint_m)
    if fall := first_fall(pattern.slots(joint_m)):
        reasons.append(f"it cannot stand: {fall}")
    if max_layers is not None and layers > max_layers:
        reasons.append(
            f"it cannot be reached: it has {layers} layers, and the arm lays {max_layers}"
        )
    if length_m > max_length_m:
        reasons.append(
            f"it cannot be reached: it is {length_m:.2f} m long, with room for {max_length_m:.2f} m"
        )
    if stock is not None:
        short = [
            f"it needs {needed} {color} and the piles hold {stock.get(color, 0)}"
            for color in COLORS
            if (needed := pattern.counts[color]) > stock.get(color, 0)
        ]
        reasons += [f"bricks are missing: {', '.join(short)}"] if short else []
    if reasons:
        raise InputError(f"{source}: {'; '.join(reasons)}")


def first_fall(slots: Sequence[Slot]) -> str | None:
    """Why the wall falls while it is being built, if it does."""
    previous: list[Slot] = []
    for layer in range(slots[-1].layer + 1):
        own = [slot for slot in slots if slot.layer == layer]
        for place, slot in enumerate(own if layer else (), start=1):
            named = f"brick {place} of layer {layer + 1} ({slot.color})"
            if (beyond := slot.x_m - previous[-1].ends_m[1]) > -MARGIN_M:
                side = "past" if beyond > 0 else "from"
                return (
                    f"{named} has its centre {abs(beyond):.3f} m {side} the end of the layer below"
                )
        previous = own
    # A brick that is wholly above the bottom layer's length can press on nothing that overhangs.
    shortest = math.inf
    for count, slot in enumerate(slots, start=1):
        if slot.layer > 1 and slot.ends_m[1] > shortest - MARGIN_M and not _balances(slots[:count]):
            place = sum(other.layer == slot.layer for other in slots[:count])
            return f"brick {place} of layer {slot.layer + 1} ({slot.color}) tips those under it"
        if count < len(slots) and slots[count].layer > slot.layer:
            shortest = min(shortest, slot.ends_m[1])
    return None


def _balances(slots: Sequence[Slot]) -> bool:
    """Whether upward forces at the ends of the contacts can hold every brick: a linear program."""
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    ends, layers = np.array([slot.ends_m for slot in slots]), np.array([s.layer for s in slots])
    lefts = np.maximum.outer(ends[:, 0], ends[:, 0])
    rights = np.minimum.outer(ends[:, 1], ends[:, 1])
    last = np.append(np.diff(layers) > 0, True)
    rights = np.minimum(rights, ends[:, 1] - MARGIN_M * last)
    uppers, lowers = np.nonzero((np.subtract.outer(layers, layers) == 1) & (rights > lefts))
    at = np.concatenate([lefts[uppers, lowers], rights[uppers, lowers]])
    # Each force lifts one brick and loads another. Rows: every brick's force, then its moment.
    bricks, signs = np.concatenate([uppers, uppers, lowers, lowers]), np.repeat([1, -1], len(at))
    arms, forces = np.tile(at, 2) - ends.mean(axis=1)[bricks], np.tile(np.arange(len(at)), 2)
    places = np.concatenate([bricks, bricks + len(slots)]), np.tile(forces, 2)
    matrix = coo_array((np.concatenate([signs, signs * arms]), places), (2 * len(slots), len(at)))
    loads = np.concatenate([[KINDS[slot.color].mass_kg for slot in slots], np.zeros(len(slots))])
    raised = np.flatnonzero(np.tile(layers > 0, 2))  # The floor holds the rest.
    solved = linprog(np.zeros(len(at)), A_eq=matrix.tocsr()[raised], b_eq=loads[raised])
    return bool(solved.success)


def random_pattern(rng: np.random.Generator, joint_m: float = JOINT_M) -> Pattern:
    """Six to eight bricks in two layers that stand, with at least two in each."""
    count = int(rng.integers(6, 9))
    while True:
        colors = tuple(COLORS[index] for index in rng.choice(3, count, p=_RANDOM_SHARES))
        split = int(rng.integers(2, count - 1))
        pattern = Pattern((colors[:split], colors[split:]))
        if pattern.length_m(joint_m) <= _RANDOM_LENGTH_M and not first_fall(pattern.slots(joint_m)):
            return pattern
