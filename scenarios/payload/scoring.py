"""The metrics of a slung-load run. Horizontal vectors are x + iy."""

import math
from collections import deque

import numpy as np

from ...controllers.payload.settings import Mission
from ...core.arrays import Array
from ...core.clock import Ticker, to_ns, to_s
from ...core.interfaces import Tick
from ...sim.payload import dynamics
from ...sim.payload.devices import SimAutopilot
from ...sim.rig import SimRig
from ..task import COLLISION_N, Metrics

BAND = 0.02
_SAMPLE_RATE_HZ, _SIGNAL_RATE_HZ = 60, 20
_HOVER_WINDOW_S = 5.0
_ELSEWHERE_M = 0.6  # Farther than this from the H, a hover is over something else.
_CALMING_NS = to_ns(1.0)


class StepClock:
    def __init__(self) -> None:
        self._step_ns: int | None = None

    def observe(self, tick: Tick) -> None:
        if self._step_ns is None and tick.decision.state == "step":
            self._step_ns = tick.now_ns

    def metrics(self) -> Metrics:
        return {} if self._step_ns is None else {"step_time_s": to_s(self._step_ns)}


class StepResponse:
    """From where the payload truly was, on average, over the 2 s before the step."""

    def __init__(self, start_ns: int, start: complex, step: complex, energy_j: float) -> None:
        self.goal = start + step
        self._start_ns, self._step, self._start_j = start_ns, step, energy_j
        self._squares, self._samples, self._overshoot = 0.0, 0, 0.0
        self._settled: tuple[int, float] | None = None  # Its time, and the energy by then.
        self._residual_deg: float | None = None

    def add(self, now_ns: int, position: complex, swing_deg: float, energy_j: float) -> None:
        error = position - self.goal
        self._squares += abs(error) ** 2
        self._samples += 1
        if not self._step:
            return
        self._overshoot = max(self._overshoot, (error / self._step).real)
        if abs(error / self._step) > BAND:
            self._settled = self._residual_deg = None
        elif self._settled is None:
            self._settled = now_ns, energy_j
        elif now_ns - self._settled[0] >= _CALMING_NS:
            self._residual_deg = max(self._residual_deg or 0.0, swing_deg)

    def metrics(self) -> Metrics:
        metrics: Metrics = {"rms_error_mm": 1e3 * math.sqrt(self._squares / self._samples)}
        if self._step:
            metrics["overshoot_pct"] = 100 * self._overshoot
        if self._settled is not None and self._residual_deg is not None:
            metrics["settling_time_s"] = to_s(self._settled[0] - self._start_ns)
            metrics["energy_j"] = self._settled[1] - self._start_j
            metrics["residual_swing_deg"] = self._residual_deg
        return metrics


class FlightScorer:
    def __init__(self, truth: SimRig, mission: Mission) -> None:
        autopilot = truth.devices["autopilot"]
        assert isinstance(autopilot, SimAutopilot)
        self._world, self._airframe, self._mission = truth.world, autopilot.airframe, mission
        self._ticker, self._signal_ticker = Ticker(_SAMPLE_RATE_HZ), Ticker(_SIGNAL_RATE_HZ)
        self._response: StepResponse | None = None
        self._hover: deque[tuple[int, float]] = deque()
        self._held: deque[complex] = deque(maxlen=2 * _SAMPLE_RATE_HZ)
        self._false_lock = False
        self._peak_swing_deg = 0.0
        self._struck: set[str] = set()
        self._signals: dict[str, float | Array] = {}

    def observe(self, tick: Tick) -> None:
        now_ns, state, self._signals = tick.now_ns, tick.decision.state, {}
        starting = state == "step" and self._response is None
        if not (self._ticker.fires(now_ns) or starting):
            return
        motion, energy_j = (
            self._airframe.motion.tolist(),
            float(self._airframe.drive[dynamics.ENERGY]),
        )
        position = complex(motion[dynamics.LOAD], motion[dynamics.LOAD + 1])
        swing_deg = math.degrees(math.acos(min(1.0, -motion[dynamics.CABLE + 2])))
        self._peak_swing_deg = max(self._peak_swing_deg, swing_deg)
        if min(motion[2], motion[dynamics.LOAD + 2]) < 0.35:
            self._note_strikes()
        self._held.append(position)
        if starting:
            self._response = StepResponse(
                now_ns, sum(self._held) / len(self._held), complex(*self._mission.step_m), energy_j
            )
        error_mm = None
        if self._response is not None:
            self._response.add(now_ns, position, swing_deg, energy_j)
            error_mm = 1e3 * abs(position - self._response.goal)
        elif self._mission.kind == "search":
            error_mm = 1e3 * abs(position - complex(*self._world.mounts["helipad"][:2, 3]))
            self._false_lock |= (
                state == "hover" and not self._hover and error_mm > 1e3 * _ELSEWHERE_M
            )
            if state in ("hover", "emulated") or (self._hover and state != "released"):
                self._hover.append((now_ns, error_mm))
                while self._hover[0][0] < now_ns - to_ns(_HOVER_WINDOW_S):
                    self._hover.popleft()
        if self._signal_ticker.fires(now_ns) and now_ns:  # Power is known after a step.
            self._signals = {
                "true_swing_deg": swing_deg,
                "true_tension_n": self._airframe.tension_n,
                "true_power_w": float(self._airframe.drive[dynamics.POWER]),
                **({} if error_mm is None else {"true_error_mm": error_mm}),
            }

    def _note_strikes(self) -> None:
        for pair, force in self._world.contacts().items():
            if np.linalg.norm(force) > COLLISION_N:
                self._struck |= set(pair) - {"ground"}

    def signals(self) -> dict[str, float | Array]:
        return self._signals

    def metrics(self) -> Metrics:
        metrics: Metrics = {
            "peak_swing_deg": self._peak_swing_deg,
            "least_tension_n": self._airframe.least_tension_n,
            "slack": self._airframe.least_tension_n < 0,
            "collisions": len(self._struck),
            "false_lock": self._false_lock,
        }
        if self._hover:
            squares = sum(error_mm**2 for _, error_mm in self._hover)
            metrics["hover_error_mm"] = math.sqrt(squares / len(self._hover))
        return metrics | (self._response.metrics() if self._response else {})
