"""Dead reckoning from two 14-bit encoders, each of which wraps every 173 mm."""

import math
from collections import deque

import numpy as np

from ...core.clock import to_ns, to_s
from ...core.errors import DeviceError
from ...core.level_pose import wrapped
from ...core.messages import Odometry
from .settings import COUNTS, WheelCalibration

LONGEST_GAP_NS = to_ns(0.35)  # In a longer one, a change of speed could hide a whole wrap.
SPEED_WINDOW_NS = to_ns(0.09)
STILL_M_S = 0.005


class Odometer:
    def __init__(self, calibration: WheelCalibration) -> None:
        self._counts_per_m, self._track_m = calibration.counts_per_m, calibration.track_m
        self._travel: deque[tuple[int, float, float]] = deque()  # Times, and each wheel's counts.
        self._speeds = (0.0, 0.0)  # In counts a second.
        self._x = self._y = self._yaw = 0.0

    @property
    def moving(self) -> bool:
        return max(map(abs, self._speeds)) > STILL_M_S * self._counts_per_m

    def update(
        self, left: int, right: int, captured_ns: int, delivered_ns: int, driven: bool
    ) -> Odometry:
        """`driven` says whether the wheels have had any goal but rest since the last update."""
        right = -right  # Its motor is mirrored.
        if not self._travel:
            self._travel.append((captured_ns - SPEED_WINDOW_NS, left, right))
        last_ns, *last = self._travel[-1]
        gap_s = to_s(captured_ns - last_ns)
        if captured_ns - last_ns > LONGEST_GAP_NS and (driven or self.moving):
            raise DeviceError(f"lost its odometry: no encoder reading for {gap_s:.2f} s")
        # Of all the steps that end on this count, the one nearest to what the speed foretold.
        steps = [
            new - old + COUNTS * round((old + speed * min(gap_s, 0.35) - new) / COUNTS)
            for new, old, speed in zip((left, right), last, self._speeds, strict=True)
        ]
        self._travel.append((captured_ns, last[0] + steps[0], last[1] + steps[1]))
        while captured_ns - self._travel[1][0] >= SPEED_WINDOW_NS:
            self._travel.popleft()
        old, new = self._travel[0], self._travel[-1]
        window_s = to_s(new[0] - old[0])
        self._speeds = (new[1] - old[1]) / window_s, (new[2] - old[2]) / window_s
        ahead, turn = self._on_the_floor(*steps)
        chord = ahead * float(np.sinc(turn / math.tau))
        self._x += chord * math.cos(self._yaw + turn / 2)
        self._y += chord * math.sin(self._yaw + turn / 2)
        self._yaw = wrapped(self._yaw + turn)
        speed, turn_rate = self._on_the_floor(*self._speeds)
        return Odometry(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            position_m=np.array([self._x, self._y]),
            yaw_rad=self._yaw,
            velocity_m_s=np.array([speed, 0.0]),
            turn_rad_s=turn_rate,
        )

    def _on_the_floor(self, left: float, right: float) -> tuple[float, float]:
        left, right = left / self._counts_per_m, right / self._counts_per_m
        return (left + right) / 2, (right - left) / self._track_m
