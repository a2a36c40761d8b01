"""The metrics of a docking run."""

import math

import numpy as np

from ...assets.dock.datasheet import NOSE_M
from ...assets.dock.station import PINS
from ...core.arrays import Array
from ...core.clock import to_s
from ...core.interfaces import Tick
from ...core.level_matrix import heading_of
from ...core.messages import BatteryState
from ...core.pose import inverse, transform
from ...sim.dock.body import CIRCUIT
from ...sim.dock.devices import Battery
from ...sim.rig import SimRig
from ...sim.world import World
from ..task import COLLISION_N, Metrics

_DOCK_LINKS = ("dock", *PINS)


def nose_in_dock(world: World) -> tuple[float, float, float]:
    """The gap and the offset, in metres, from between the pins to between the pads; the heading."""
    X_DB = inverse(world.pose_of("dock")) @ world.pose_of("ohmni")
    x, y, _ = transform(X_DB, (NOSE_M, 0, 0)).tolist()
    return -x, y, heading_of(X_DB)


class ChargeScorer:
    """From the battery's readings, so it works on hardware too."""

    def __init__(self) -> None:
        self._since_ns: int | None = None
        self._state, self._retries = "", 0

    def observe(self, tick: Tick) -> None:
        for reading in tick.inbox.get("battery", ()):
            assert isinstance(reading, BatteryState)
            if not reading.charging:
                self._since_ns = None
            elif self._since_ns is None:
                self._since_ns = reading.captured_ns
        self._retries += tick.decision.state == "back_off" != self._state
        self._state = tick.decision.state

    def metrics(self) -> Metrics:
        since_s = None if self._since_ns is None else to_s(self._since_ns)
        return {"docked": since_s is not None, "docking_time_s": since_s, "retries": self._retries}


class ContactScorer:
    """Looks at every physics step, since a blow is over within one."""

    def __init__(self, truth: SimRig) -> None:
        battery = truth.devices["battery"]
        assert isinstance(battery, Battery)
        self._world, self._battery = truth.world, battery
        self._metrics: Metrics = {}
        self._struck: set[str] = set()
        self._peak_n = 0.0
        self._nose = nose_in_dock(self._world)
        self._nose_ns, self._speed = 0, 0.0
        self._world.after_step.append(self._feel)

    def _feel(self) -> None:
        for (own, other), force in self._battery.touch.forces.items():
            size = float(np.linalg.norm(force))
            if other in _DOCK_LINKS and not self._metrics:
                _, lateral, heading = nose_in_dock(self._world)
                self._metrics = {
                    "lateral_error_mm": 1e3 * abs(lateral),
                    "heading_error_deg": abs(math.degrees(heading)),
                    "contact_speed_mm_s": 1e3 * self._speed,
                }
            if (own, other) in CIRCUIT:
                self._peak_n = max(self._peak_n, size)
            elif size > COLLISION_N:
                self._struck.add("dock" if other in _DOCK_LINKS else other)

    def observe(self, tick: Tick) -> None:
        nose = nose_in_dock(self._world)
        if tick.now_ns > self._nose_ns:
            self._speed = math.dist(nose[:2], self._nose[:2]) / to_s(tick.now_ns - self._nose_ns)
        self._nose, self._nose_ns = nose, tick.now_ns

    def signals(self) -> dict[str, float | Array]:
        gap, lateral, heading = self._nose
        return {
            "true_gap_mm": 1e3 * gap,
            "true_lateral_mm": 1e3 * lateral,
            "true_heading_deg": math.degrees(heading),
        }

    def metrics(self) -> Metrics:
        # A battery's readings can be falsified by a fault. The contacts cannot.
        open_circuit: Metrics = {"docked": False, "docking_time_s": None}
        return {
            **self._metrics,
            **({} if self._battery.charging else open_circuit),
            "peak_contact_n": self._peak_n,
            "collisions": len(self._struck),
        }
