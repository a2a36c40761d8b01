"""The `best` law: adaptive optimal control about a smooth path that the plant can fly."""

import math

from ...core.clock import NS_PER_S
from ...core.constants import GRAVITY
from ..ladrc import Ladrc
from ..smoothing import Smoother
from .filter_kernels import Seen
from .hover_model import TELEMETRY_S
from .law import Measurement
from .model_bank import Guess, ModelBank
from .settings import PayloadSettings

_REACH_M = 1.0
_LONGEST_CATCH_UP = 60  # Steps.


def _seen(measurement: Measurement) -> Seen:
    return measurement.position, measurement.velocity, measurement.swing, measurement.lean


class _Steps:
    """Numbers times by the model's steps. Jitter about a half step does not make it stutter."""

    def __init__(self, origin_ns: int, step_s: float) -> None:
        self._origin_ns, self._step_ns = origin_ns, step_s * NS_PER_S
        self._exact, self.count = 0.0, 0

    def reach(self, time_ns: int) -> int:
        """Returns how many steps on that is."""
        exact = (time_ns - self._origin_ns) / self._step_ns
        steps, self._exact = round(exact - self._exact), exact
        if not -0.7 < self.count + steps - exact < 0.7:
            steps = round(exact) - self.count
        if steps <= 0:
            return 0
        self.count += steps
        return steps


class FlatRegulator:
    """Both horizontal axes at once, as complex numbers; LADRC holds the aircraft's height."""

    def __init__(
        self, settings: PayloadSettings, first: Measurement, period_s: float, learned: Guess
    ) -> None:
        step_s = self._step_s = min(period_s, TELEMETRY_S)
        told = (settings.payload_kg, settings.cable_m)
        self.bank = ModelBank(told, settings.best.stiffness, step_s, _seen(first), learned)
        self._measured, self._now = _Steps(first.time_ns, step_s), _Steps(first.time_ns, step_s)
        start = first.payload(settings.cable_m)
        self._smoother = Smoother(start, settings.best.move_time_s, step_s, _REACH_M)
        self._path = self._smoother.step(start)
        self._most_lean = math.tan(math.radians(settings.tilt_deg))
        self._height = self._height_now = first.height
        self._vertical = Ladrc(first.height, first.climb, 0.0, GRAVITY, omega_c=2.0, omega_o=6.0)
        self._lift = 0.0

    def see(self, measurement: Measurement) -> None:
        if self._measured.reach(measurement.time_ns):
            self.bank.correct(_seen(measurement), self._measured.count)
            self._height_now = measurement.height

    def step(self, now_ns: int, setpoint: complex) -> tuple[complex, float]:
        for _ in range(min(self._now.reach(now_ns), _LONGEST_CATCH_UP)):
            self._path = self._smoother.step(setpoint)
            self._vertical.observe(self._height_now, self._lift, self._step_s)
        step = max(self._now.count, self._measured.count)
        lean = self.bank.steer(self._path, self._most_lean, step)
        lift = self._vertical.command(self._height)
        self._lift = lift = -0.4 if lift < -0.4 else 0.5 if lift > 0.5 else lift
        return lean * (1 + lift), 1 + lift
