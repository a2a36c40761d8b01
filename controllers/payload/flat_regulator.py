"""The `best` law: adaptive optimal control about a smooth path that the plant can fly."""

import math

from ...core.constants import GRAVITY
from ..ladrc import Ladrc
from ..smoothing import Smoother
from .law import Measurement
from .model_bank import ModelBank, Seen
from .settings import PayloadSettings

_REACH_M = 1.0


def _seen(measurement: Measurement) -> Seen:
    return measurement.position, measurement.velocity, measurement.swing, measurement.lean


class FlatRegulator:
    """Both horizontal axes at once, as complex numbers; LADRC holds the aircraft's height."""

    def __init__(self, settings: PayloadSettings, first: Measurement, period_s: float) -> None:
        told = (settings.payload_kg, settings.cable_m)
        self.bank = ModelBank(*told, settings.best.stiffness, period_s, _seen(first), first.age_s)
        start = first.payload(settings.cable_m)
        self._smoother = Smoother(start, settings.best.move_time_s, period_s, _REACH_M)
        self._period_s = period_s
        self._most_lean = math.tan(math.radians(settings.tilt_deg))
        self._height = self._height_now = first.height
        self._vertical = Ladrc(first.height, first.climb, 0.0, GRAVITY, omega_c=2.0, omega_o=6.0)

    def step(self, fresh: Measurement | None, setpoint: complex) -> tuple[complex, float]:
        if fresh is not None:
            self.bank.correct(_seen(fresh))
            self._height_now = fresh.height
        lean = self.bank.steer(self._smoother.step(setpoint), self._most_lean)
        lift = min(max(self._vertical.command(self._height), -0.4), 0.5)
        self._vertical.observe(self._height_now, lift, self._period_s)
        return lean * (1 + lift), 1 + lift
