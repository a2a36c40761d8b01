"""The metrics of a `connect` run."""

import math

from ...assets.connect.cell import CellModel
from ...core.interfaces import Tick
from ...core.pose import inverse, nearest_symmetric, separation
from ...sim.world import World
from ..task import COLLISION_N, Metrics


def misalignment(world: World, cell: CellModel) -> tuple[float, float]:
    """The part's distance and angle from where a mated tool has it."""
    X_TP, mated = inverse(world.pose_of("tool")) @ world.pose_of("part"), cell.X_TP_mated
    return separation(nearest_symmetric(X_TP, mated, cell.target.part.symmetry), mated)


class AlignmentScorer:
    def __init__(self, world: World, cell: CellModel) -> None:
        self._world, self._cell = world, cell
        self._collided: set[frozenset[str]] = set()
        self._error = misalignment(world, cell)
        world.after_step.append(self._note_contacts)

    def _note_contacts(self) -> None:
        for pair, force in self._world.contacts().items():
            if math.hypot(*force) > COLLISION_N:
                self._collided.add(frozenset(pair))

    def observe(self, tick: Tick) -> None:
        self._error = misalignment(self._world, self._cell)

    def signals(self) -> dict[str, float]:
        distance, angle = self._error
        return {"true_error_mm": 1e3 * distance, "true_error_deg": math.degrees(angle)}

    def metrics(self) -> Metrics:
        errors = {name.removeprefix("true_"): each for name, each in self.signals().items()}
        return {**errors, "collisions": len(self._collided)}
