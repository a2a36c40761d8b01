"""What a controller running MotoROS 1.9 does with commands and points, cycle by cycle."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array

CYCLE_MS = 4
QUEUE_SIZE = 200
START_TOLERANCE_RAD = 30 * 1e-5  # Thirty encoder pulses.
HALT_RAD_S = 0.05  # Running dry above this speed counts as an abrupt halt.

OK, BUSY, FAILED, INVALID, NOT_READY = 0, 1, 2, 3, 5


class Knot(NamedTuple):
    time_ms: int
    position: Array
    velocity: Array


class ControllerModel:
    """Has no clock of its own: `cycle` is one interpolation period.

    It keeps MotoROS's unsafe habits. Starting the trajectory mode resets alarms and powers the
    servos. Joint ranges go unchecked. Motion ends with no ramp. A lost client's queue stays, and
    runs as soon as anyone connects.
    """

    def __init__(self, position: Array, top_speed: Array) -> None:
        self.commanded = np.array(position)
        self.servos_on = self.job_running = self.connected = self.e_stopped = self.held = False
        self.playing = True  # The pendant's key is at play and remote.
        self.alarm = 0
        self.abrupt_halts = 0
        self.queue: deque[tuple[int, Array]] = deque()  # Trajectory time and increment.
        self._top_speed = top_speed
        self._knot = Knot(0, self.commanded, np.zeros_like(position))
        self._planned = self.commanded  # Where the queue's last increment leads.
        self._pending: Iterator[tuple[int, Array]] | None = None
        self._grid_ms = self._played_ms = 0
        self._speed = 0.0

    @property
    def ready(self) -> bool:
        return self.job_running and self.servos_on

    @property
    def not_ready_code(self) -> int:
        causes = (
            (self.alarm, 5001),
            (self.e_stopped, 5003),
            (not self.playing, 5004),
            (not self.servos_on, 5006),
            (self.held, 5007),
        )
        return next((code for present, code in causes if present), 5008)

    def interrupt(self, servos_off: bool) -> None:
        """The job ends, as it does on a hold, an alarm, an e-stop or a turn of the key."""
        self.job_running = False
        self.servos_on &= not servos_off
        self._clear()

    def yield_to_pendant(self) -> None:
        self.interrupt(servos_off=False)

    def disconnect(self) -> None:
        self.connected, self._pending = False, None

    def control(self, command: int) -> tuple[int, int]:
        """The result and subcode of a motion control command."""
        blocked = self.e_stopped or not self.playing
        match command:
            case 200101:
                return (OK, 0) if self.ready else (FAILED, self.not_ready_code)
            case 200102:
                return OK, len(self.queue)
            case 200111:
                self._clear()
            case 200112 if not blocked and not self.alarm:
                self.servos_on = True
            case 200113:
                self.interrupt(servos_off=True)
            case 200114:
                self.alarm = 0
            case 200121:
                if blocked or self.held:
                    return NOT_READY, self.not_ready_code
                if not self.ready:
                    self.alarm, self.servos_on, self.job_running = 0, True, True
                    self._clear()
                    self._planned = self.commanded
            case 200122 | 200130 if not self.queue:
                self.interrupt(servos_off=False)
            case _:
                return FAILED, 0
        return OK, 0

    def point(
        self, group: int, sequence: int, valid: int, time_s: float, position: Array, velocity: Array
    ) -> tuple[int, int]:
        """The result and subcode of a trajectory point."""
        if not self.ready:
            return NOT_READY, self.not_ready_code
        for wrong, code in (
            (group != 0, 3004),
            (valid & 7 != 7, 3015),
            (not abs(time_s) < 14400, 3016),
            (sequence < 0, 3005),
        ):
            if wrong:
                return INVALID, code
        knot = Knot(int(np.float32(time_s) * np.float32(1000)), position, velocity)
        if sequence > 0 and self._pending is not None:
            return BUSY, 0
        if sequence == 0:
            self._knot, self._planned = knot, self.commanded
            self._grid_ms = self._played_ms = knot.time_ms
            if not np.all(np.abs(position - self.commanded) <= START_TOLERANCE_RAD):
                return INVALID, 3011
        if np.any(np.abs(velocity) > self._top_speed):
            return INVALID, 3013
        if sequence > 0:
            self._pending = self._increments(knot)
        return OK, 0

    def cycle(self) -> None:
        step = np.zeros_like(self.commanded)
        if self.ready and self.connected:
            while self._pending is not None and len(self.queue) < QUEUE_SIZE:
                if (increment := next(self._pending, None)) is None:
                    self._pending = None
                else:
                    self.queue.append(increment)
            if self.queue:
                played_ms, step = self.queue.popleft()
                # Points off the grid leave partial increments, which share a cycle.
                while self.queue and 0 <= self.queue[0][0] - self._played_ms <= CYCLE_MS:
                    played_ms, more = self.queue.popleft()
                    step = step + more
                self._played_ms = played_ms
        cycle_s = CYCLE_MS / 1000
        if not np.all(np.abs(step) <= 1.01 * self._top_speed * cycle_s):
            self.alarm = 4414  # Excessive segment.
            self.interrupt(servos_off=True)
            step = np.zeros_like(step)
        speed = float(np.abs(step).max()) / cycle_s
        self.abrupt_halts += speed == 0.0 and self._speed > HALT_RAD_S
        self.commanded, self._speed = self.commanded + step, speed

    def _clear(self) -> None:
        self.queue.clear()
        self._pending = None

    def _increments(self, end: Knot) -> Iterator[tuple[int, Array]]:
        """A cubic in position and velocity, cut at each cycle and at its end."""
        start = self._knot
        span_s = (end.time_ms - start.time_ms) / 1000
        time_ms = start.time_ms
        while time_ms < end.time_ms:
            time_ms = min(time_ms + CYCLE_MS - (time_ms - self._grid_ms) % CYCLE_MS, end.time_ms)
            u = (time_ms - start.time_ms) / 1000 / span_s
            slopes = (1 - u) * start.velocity - u * end.velocity
            position = start.position + u * u * (3 - 2 * u) * (end.position - start.position)
            position = position + span_s * u * (1 - u) * slopes
            increment, self._planned, self._knot = position - self._planned, position, end
            yield time_ms, increment
