"""The drone's readings summed over time, and looked up at any instant."""

import bisect
import cmath
import math
from typing import NamedTuple

from ...assets.homing.datasheet import VELOCITY_DELAY_S, VELOCITY_LAG_S
from ...core.clock import to_s
from ...core.constants import GRAVITY
from ...core.level_pose import LevelPose, wrapped
from ...core.messages import DroneState

_LONGEST_GUESS_S = 0.3
# How fast, per second, each estimate goes over to its reading.
_VELOCITY_GAIN, _CLIMB_GAIN, _HEIGHT_GAIN = 6.0, 14.0, 4.0


class Reckoned(NamedTuple):
    """In a frame of its own, which drifts."""

    time_s: float
    xy: complex
    z: float
    yaw: float  # Not wrapped.
    roll: float
    pitch: float
    biased: complex  # How far a bias of 1 m/s, forward, would have moved `xy` by now.

    @property
    def pose(self) -> LevelPose:
        return LevelPose(self.xy, self.z, self.yaw)


class DeadReckoning:
    """The velocity is smoothed, and its delay taken out, by what the tilt must do to it."""

    def __init__(self, memory: int = 1000) -> None:
        self.samples: list[Reckoned] = []
        self.state: DroneState | None = None
        self.velocity, self.climb = 0j, 0.0
        self._memory = memory
        self._travelled = self._reported = self._thrust = self._draught = 0j

    def take(self, state: DroneState) -> None:
        time_s, (roll, pitch, yaw) = to_s(state.captured_ns), state.attitude_rad.tolist()
        facing, biased = cmath.rect(1.0, yaw), 0j
        velocity = complex(*state.velocity_m_s[:2]) * facing
        thrust, z = GRAVITY * complex(pitch, -roll) * facing, state.height_m
        if self.samples:
            last = self.samples[-1]
            if (step_s := time_s - last.time_s) <= 0:
                return
            yaw = last.yaw + wrapped(yaw - last.yaw)
            self._travelled += (velocity + self._reported) / 2 * step_s
            biased = last.biased + facing * step_s
            self._observe(velocity, thrust if state.phase != "landed" else 0j, step_s)
            climb = float(state.velocity_m_s[2])
            self.climb += (climb - self.climb) * _share(_CLIMB_GAIN, step_s)
            z += (last.z + climb * step_s - z) * (1 - _share(_HEIGHT_GAIN, step_s))
        else:
            self.velocity = velocity
        self.state, self._reported = state, velocity
        xy = self._travelled + self.velocity * VELOCITY_DELAY_S
        self.samples.append(Reckoned(time_s, xy, z, yaw, roll, pitch, biased))
        if len(self.samples) > 2 * self._memory:
            del self.samples[: self._memory]

    def _observe(self, reported: complex, thrust: complex, step_s: float) -> None:
        acceleration = (thrust + self._thrust) / 2 + self._draught - self.velocity / VELOCITY_LAG_S
        self.velocity += acceleration * min(step_s, _LONGEST_GUESS_S)
        surprise = reported - self.velocity + acceleration * VELOCITY_DELAY_S
        share = _share(_VELOCITY_GAIN, step_s)
        self.velocity += share * surprise
        self._draught += share**2 / (3 * step_s) * surprise
        self._thrust = thrust

    def at(self, time_s: float) -> Reckoned:
        """Between two readings, or a little past the last."""
        samples = self.samples
        last = samples[-1]
        if time_s >= last.time_s or len(samples) == 1:
            ahead_s = min(max(time_s - last.time_s, 0.0), _LONGEST_GUESS_S)
            return last._replace(
                time_s=time_s,
                xy=last.xy + self.velocity * ahead_s,
                z=last.z + self.climb * ahead_s,
                yaw=last.yaw + self.rates(last.time_s)[2] * ahead_s,
            )
        a, b = self._around(time_s)
        share = max((time_s - a.time_s) / (b.time_s - a.time_s), 0.0)
        return Reckoned._make(x + share * (y - x) for x, y in zip(a, b, strict=True))

    def rates(self, time_s: float) -> tuple[float, float, float]:
        """Of roll, pitch and yaw."""
        if len(self.samples) < 2:
            return 0.0, 0.0, 0.0
        a, b = self._around(time_s, apart_s=0.05)
        step_s = b.time_s - a.time_s
        return (b.roll - a.roll) / step_s, (b.pitch - a.pitch) / step_s, (b.yaw - a.yaw) / step_s

    def _around(self, time_s: float, apart_s: float = 0.0) -> tuple[Reckoned, Reckoned]:
        samples = self.samples
        after = min(max(bisect.bisect(samples, (time_s,)), 1), len(samples) - 1)
        before = after - 1
        while before and samples[after].time_s - samples[before].time_s < apart_s:
            before -= 1
        return samples[before], samples[after]


def _share(gain: float, step_s: float) -> float:
    return -math.expm1(-gain * step_s)
