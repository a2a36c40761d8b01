"""A wheeled base's motion between two instants: distance from its wheels, turn from its gyro."""

import math
from collections import deque
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from ...core.arrays import Array
from ...core.clock import NS_PER_S
from ...core.level_pose import LevelPose, wrapped
from ...core.messages import ImuReading, Message, Odometry

_KEPT = 2000  # Readings of each device.
_GAP_S = 0.25  # Across a longer silence of the gyro, the wheels give the turn.
_RESTING_M_S, _RESTING_RAD_S = 0.003, 0.003
# Variances, by what they grow with. They are wide, since slip and scale errors do not average out.
_PER_METRE, _PER_RADIAN = 0.03**2, 0.02**2  # Of position.
_PER_SKID = 0.3  # Of position, for each radian between wheels and gyro.
_GYRO_PER_RADIAN, _WHEELS_PER_RADIAN = 0.005**2, 0.1**2  # Of heading.
_GYRO_PER_S, _BIAS_PER_S = 0.001**2, 1e-4**2
_BIAS_PERSISTS_S = 5.0  # About as long as a blank view lasts.


class DeadReckoning:
    """The gyro's bias is learnt whenever the wheels stand still."""

    def __init__(self) -> None:
        self.bias_rad_s, self._bias_variance = 0.0, 0.02**2
        self._wheels: deque[tuple[float, float, float, float]] = deque(maxlen=_KEPT)
        self._rates: deque[tuple[float, float]] = deque(maxlen=_KEPT)
        self._now_s: float | None = None

    def hear(self, readings: Iterable[Message]) -> None:
        for reading in readings:
            time_s = reading.captured_ns / NS_PER_S
            if isinstance(reading, Odometry):
                last = self._wheels[-1][3] if self._wheels else 0.0
                x, y = reading.position_m.tolist()
                row = (time_s, x, y, last + wrapped(reading.yaw_rad - last))
                if math.isfinite(sum(row)) and (not self._wheels or time_s > self._wheels[-1][0]):
                    self._wheels.append(row)
            elif isinstance(reading, ImuReading):
                rate = float(reading.turn_rad_s[2])
                if math.isfinite(rate) and (not self._rates or time_s > self._rates[-1][0]):
                    self._rates.append((time_s, rate))

    def advance(self, to_ns: int) -> tuple[LevelPose, float, float]:
        """The step since the last call, with the variances of its position and of its turn."""
        end_s = to_ns / NS_PER_S
        start_s, self._now_s = end_s if self._now_s is None else self._now_s, end_s
        for readings in (self._wheels, self._rates):  # A second's past stays, for `between`.
            while len(readings) > 2 and readings[1][0] < start_s - 1:
                readings.popleft()
        return self._integrate(start_s, end_s, learn=True)

    def between(self, from_ns: int, to_ns: int) -> LevelPose:
        """The step between two recent instants, in either order."""
        return self._integrate(from_ns / NS_PER_S, to_ns / NS_PER_S, learn=False)[0]

    def _integrate(
        self, start_s: float, end_s: float, *, learn: bool
    ) -> tuple[LevelPose, float, float]:
        step, spread, swing = LevelPose(), 0.0, 0.0
        if not self._wheels or start_s == end_s:
            return step, spread, swing
        stamps, x, y, yaw = np.array(self._wheels).T
        inner = stamps[(stamps > min(start_s, end_s)) & (stamps < max(start_s, end_s))]
        times = np.array([start_s, *(inner if end_s > start_s else inner[::-1]), end_s])
        places, yaws = np.interp(times, stamps, x + 1j * y), np.interp(times, stamps, yaw)
        poses = [
            LevelPose(xy, 0, yaw) for xy, yaw in zip(places.tolist(), yaws.tolist(), strict=True)
        ]
        turns = self._gyro_turns(times)
        for (before, after), seconds, turn in zip(
            pairwise(poses), np.diff(times).tolist(), turns.tolist(), strict=True
        ):
            part, lasted = before.inverse() @ after, abs(seconds)
            distance, angle = abs(part.xy), abs(part.yaw)
            resting = distance <= _RESTING_M_S * lasted and angle <= _RESTING_RAD_S * lasted
            if learn:
                self._bias_variance += _BIAS_PER_S * lasted
            if math.isnan(turn) or (resting and self._is_bias(turn / seconds, lasted, learn)):
                swing += _WHEELS_PER_RADIAN * (angle + 0.1 * distance)
            else:
                turned = turn - self.bias_rad_s * seconds
                # Wheels that are wrong about the turn are skidding, and wrong about distance too.
                skid = abs(turned - part.yaw) - 0.15 * angle - 0.1 * distance - 0.02 * lasted
                spread += _PER_SKID * max(skid, 0.0)
                part = part._replace(yaw=turned)
                swing += _GYRO_PER_RADIAN * abs(part.yaw)
                swing += (_GYRO_PER_S + self._bias_variance * _BIAS_PERSISTS_S) * lasted
            spread += _PER_METRE * distance + _PER_RADIAN * angle
            step @= part
        return step, spread, swing

    def _gyro_turns(self, times: Array) -> Array:
        """The gyro's integral over each interval, or NaN where it was silent."""
        if len(self._rates) < 2:
            return np.full(len(times) - 1, np.nan)
        stamps, rates = np.array(self._rates).T
        lengths = np.diff(stamps)
        angles = np.cumsum((0.0, *(lengths * rates[1:])))  # Each is the mean since the last.
        silences = np.cumsum((0.0, *np.where(lengths > _GAP_S, lengths, 0.0)))
        silent = np.diff(np.interp(times, stamps, silences, left=np.nan, right=np.nan)) != 0
        return np.where(silent, np.nan, np.diff(np.interp(times, stamps, angles)))

    def _is_bias(self, rate: float, seconds: float, learn: bool) -> bool:
        """Whether the base rests too, and is not being turned with its wheels locked."""
        innovation, variance = rate - self.bias_rad_s, self._bias_variance + _GYRO_PER_S / seconds
        if innovation**2 > 16 * variance:
            return False
        if learn:
            gain = self._bias_variance / variance
            self.bias_rad_s += gain * innovation
            self._bias_variance *= 1 - gain
        return True
