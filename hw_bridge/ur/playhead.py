"""Plays a stream of joint positions at the servo's rate, a fixed time behind its stamps."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

EASE_S = 0.02  # With less than this in hand, it slows along its path rather than halt.
RECOVER_S = 0.2  # From a halt back to full speed.
CATCH_UP = 1.02
LONGEST_STEP_S = 0.03  # After a longer pause of our own, the arm is not made to leap.


@dataclass(frozen=True)
class Point:
    time_s: float
    position_rad: Sequence[float]


class Playhead:
    def __init__(self, position_rad: Sequence[float], buffer_s: float) -> None:
        self.behind_s = 0.0  # How much later than `buffer_s` it is playing.
        self._rest, self._buffer_s = position_rad, buffer_s
        self._points: deque[Point] = deque()
        self._time_s = self._stepped_s = 0.0
        self._rate = 1.0

    @property
    def at_rest(self) -> bool:
        """Nothing that it has yet to play moves the arm."""
        return all(point.position_rad == self._points[0].position_rad for point in self._points)

    def add(self, point: Point) -> None:
        if not self._points:
            self._time_s = point.time_s - self._buffer_s
            self._points.append(Point(self._time_s, self._rest))
        self._points.append(point)

    def step(self, now_s: float) -> Sequence[float]:
        step_s, self._stepped_s = min(now_s - self._stepped_s, LONGEST_STEP_S), now_s
        points, due_s = self._points, now_s - self._buffer_s
        if not points:
            return self._rest
        newest_s = points[-1].time_s
        if self.at_rest:  # Skipping ahead costs nothing now.
            self._time_s = max(self._time_s, min(due_s - step_s, newest_s - EASE_S))
        in_hand = (newest_s - self._time_s) / EASE_S
        self._rate = min(CATCH_UP, in_hand, self._rate + step_s / RECOVER_S)
        reach_s = min(self._time_s + self._rate * step_s, due_s, newest_s)
        self._time_s = max(self._time_s, reach_s)
        self.behind_s = due_s - self._time_s
        while len(points) > 2 and points[1].time_s <= self._time_s:
            points.popleft()
        early, late = points[0], points[1]
        share = (self._time_s - early.time_s) / (late.time_s - early.time_s)
        pairs = zip(early.position_rad, late.position_rad, strict=True)
        return [old + share * (new - old) for old, new in pairs]
