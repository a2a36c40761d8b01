"""The drone's readings summed over time, and looked up at any instant."""

import bisect
import cmath
from typing import NamedTuple

from ...assets.homing.datasheet import VELOCITY_DELAY_S
from ...core.clock import to_s
from ...core.level_pose import LevelPose, wrapped
from ...core.messages import DroneState

_LONGEST_GUESS_S = 0.3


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
    def __init__(self, memory: int = 1000) -> None:
        self.samples: list[Reckoned] = []
        self.state: DroneState | None = None
        self.velocity = 0j
        self._memory = memory
        self._travelled = 0j

    def take(self, state: DroneState) -> None:
        time_s, (roll, pitch, yaw) = to_s(state.captured_ns), state.attitude_rad.tolist()
        facing, biased = cmath.rect(1.0, yaw), 0j
        velocity = complex(*state.velocity_m_s[:2]) * facing
        if self.samples:
            last = self.samples[-1]
            if (step_s := time_s - last.time_s) <= 0:
                return
            yaw = last.yaw + wrapped(yaw - last.yaw)
            self._travelled += (velocity + self.velocity) / 2 * step_s
            biased = last.biased + facing * step_s
        self.state, self.velocity = state, velocity
        xy = self._travelled + velocity * VELOCITY_DELAY_S
        self.samples.append(Reckoned(time_s, xy, state.height_m, yaw, roll, pitch, biased))
        if len(self.samples) > 2 * self._memory:
            del self.samples[: self._memory]

    def at(self, time_s: float) -> Reckoned:
        """Between two readings, or a little past the last."""
        samples, state = self.samples, self.state
        assert state is not None
        last = samples[-1]
        if time_s >= last.time_s or len(samples) == 1:
            ahead_s = min(max(time_s - last.time_s, 0.0), _LONGEST_GUESS_S)
            return last._replace(
                time_s=time_s,
                xy=last.xy + self.velocity * ahead_s,
                z=last.z + float(state.velocity_m_s[2]) * ahead_s,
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
