"""The metrics of a refuelling run."""

import math
from collections.abc import Mapping

import numpy as np

from ...assets.refuel.adapter import SYMMETRY
from ...assets.refuel.gripper import JAWS
from ...assets.refuel.nozzle import X_NP
from ...controllers.refuel.teaching import taught_pose
from ...core.arrays import Array, Pose
from ...core.interfaces import Tick
from ...core.pose import inverse, nearest_symmetric, separation
from ...sim.refuel.coupling import is_locked, seat_on_adapter
from ...sim.world import World
from ..servo_timing import moved_on, servoing
from ..task import COLLISION_N, Metrics

PARTS = ("nozzle", "adapter")
_GRIPPER = frozenset(("gripper", *JAWS))
_INTENDED = {frozenset(("nozzle", other)) for other in (*_GRIPPER, "holder", "adapter")}
_RIM_M = 0.05  # An angle counts toward rebound as the arc that it makes at this radius.


class ServoErrorScorer:
    def __init__(self, world: World, joints_rad: Mapping[str, Array]) -> None:
        """`joints_rad` are the waypoints at which the cell was taught."""
        self._world = world
        self._X_GP_taught = {part: taught_pose(part, joints_rad) for part in PARTS}
        self._first_m: dict[str, float] = {}
        self._least_m: dict[str, float] = {}
        self._metrics: dict[str, float] = {}
        self._signals: dict[str, float] = {}

    def observe(self, tick: Tick) -> None:
        self._signals = {}
        for part in PARTS:
            if servoing(tick, part):
                distance, angle = self.error(part)
                self._signals["true_error_mm"] = 1e3 * distance
                self._signals["true_error_deg"] = math.degrees(angle)
                size = distance + angle * _RIM_M
                first = self._first_m.setdefault(part, size)
                least = self._least_m[part] = min(size, self._least_m.get(part, size))
                # At first the arm may still be finishing the move that brought it here.
                rebound = 1e3 * (size - least) if least < first / 2 else 0.0
                worst = self._metrics.get("servo_rebound_mm", 0.0)
                self._metrics["servo_rebound_mm"] = max(worst, rebound)
            elif self._least_m.pop(part, None) is not None and moved_on(tick):
                distance, angle = self.error(part)
                self._metrics[f"{part}_error_mm"] = 1e3 * distance
                self._metrics[f"{part}_error_deg"] = math.degrees(angle)

    def error(self, part: str) -> tuple[float, float]:
        """The part's distance and angle from its taught pose, as seen from the gripper."""
        taught = self._X_GP_taught[part]
        X_GB: Pose = inverse(self._world.pose_of("gripper")) @ self._world.pose_of(part)
        X_GP = X_GB @ X_NP if part == "nozzle" else nearest_symmetric(X_GB, taught, SYMMETRY)
        return separation(X_GP, taught)

    def metrics(self) -> Metrics:
        return dict(self._metrics)

    def signals(self) -> dict[str, float]:
        return self._signals


class ContactScorer:
    """Looks at every physics step, since an impact lasts less than a control period."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._peak_n = 0.0
        self._collided: set[frozenset[str]] = set()
        self._tip_error_mm: float | None = None
        self.forces_n = {"gripper": 0.0, "adapter": 0.0}
        self._rising_n = self._period_peaks_n = [0.0, 0.0]
        world.after_step.append(self._after_step)

    def _after_step(self) -> None:
        on_gripper, on_adapter = np.zeros(3), np.zeros(3)
        for (first, second), force in self._world.contacts().items():
            if first in _GRIPPER or second in _GRIPPER:
                on_gripper += force if first in _GRIPPER else -force
            if "adapter" in (first, second):
                on_adapter += force if first == "adapter" else -force
                if self._tip_error_mm is None and "nozzle" in (first, second):
                    self._tip_error_mm = 1e3 * math.hypot(*seat_on_adapter(self._world)[:2, 3])
            pair = frozenset((first, second))
            if pair not in _INTENDED and math.hypot(*force) > COLLISION_N:
                self._collided.add(pair)
        self.forces_n = {"gripper": math.hypot(*on_gripper), "adapter": math.hypot(*on_adapter)}
        self._peak_n = max(self._peak_n, *self.forces_n.values())
        self._rising_n = list(map(max, self._rising_n, self.forces_n.values(), strict=True))

    def observe(self, tick: Tick) -> None:
        self._period_peaks_n, self._rising_n = self._rising_n, [0.0, 0.0]

    def signals(self) -> dict[str, Array]:
        return {"true_force_n": np.array(self._period_peaks_n)}

    def metrics(self) -> Metrics:
        return {
            "locked": is_locked(self._world),
            "collisions": len(self._collided),
            "peak_force_n": self._peak_n,
            "tip_error_mm": self._tip_error_mm,
        }
