"""Streams points to the motion server, keeping its queue a fixed time ahead of the arm."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_s
from ...core.errors import DeviceError
from .link import REPLY_S, Link, Silence
from .protocol import BAD_START, CYCLE_MS, Control, Garbled, MotionReply, Result, Type

NS_PER_MS = 1_000_000
FIRST_STEP_MS = 20
RESTART_AFTER_MS = 30_000
START_S = 15.0  # Starting the job and the servos takes seconds.
DRAIN_S = 2.0
PATIENCE_S = 0.3  # For a point or its reply, beyond the motion that was queued.


@dataclass(frozen=True)
class Point:
    stamp_ns: int
    position_rad: Array
    velocity_rad_s: Array


class PointStream:
    """The controller takes one point a round trip, so on a slow link some points are left out.

    That is harmless: each point carries its time, and the controller joins them with cubics.
    """

    def __init__(self, link: Link, buffer_s: float, fail: Callable[[str], None]) -> None:
        self.sent = 0
        self._link, self._fail = link, fail
        self._lead_ms = round(1000 * (buffer_s + max(link.round_trips_s())))
        self._patience_s = self._lead_ms / 1000 + PATIENCE_S
        self._blind = False  # Replies can no longer be trusted, but braking points must still go.
        self._last: Point | None = None
        self._sequence = self._time_ms = self._origin_ns = self._moved_ns = 0
        self._sent_s = 0.0  # By the calendar's clock, which runs on while the computer sleeps.

    def control(self, command: Control, timeout_s: float = REPLY_S) -> MotionReply:
        self.sent += command in (Control.START_TRAJECTORY, Control.STOP_TRAJECTORY)
        return self._link.ask(self._link.codec.control(command), MotionReply, timeout_s)

    def start(self, measured: Callable[[], Array]) -> None:
        reply = self.control(Control.START_TRAJECTORY, START_S)
        if reply.result != Result.OK:
            raise DeviceError(reply.cause)
        for _ in range(10):  # The arm settles for a moment when its brakes release.
            time.sleep(0.1)
            position = measured()
            reply = self._ask(0, 0, position, np.zeros_like(position))
            if reply.subcode != BAD_START:
                break
        if reply.result != Result.OK:
            raise DeviceError(reply.cause)
        self._last = Point(0, position, np.zeros_like(position))

    def send(self, point: Point) -> None:
        assert self._last is not None
        self._end_if_stalled(point)
        if not np.array_equal(point.position_rad, self._last.position_rad):
            self._moved_ns = point.stamp_ns
        at_rest = point.stamp_ns - self._moved_ns > 2 * self._lead_ms * NS_PER_MS
        if self._sequence == 0:
            self._fill_queue(point.stamp_ns, 0)
        elif at_rest and self._time_ms > RESTART_AFTER_MS and not self._blind:
            # Begin anew, before the two clocks drift apart or the controller's runs out.
            self._put(0, 0, self._last)
            self._fill_queue(point.stamp_ns, self.control(Control.QUEUE_DEPTH).subcode * CYCLE_MS)
        time_ms = (point.stamp_ns - self._origin_ns) // NS_PER_MS
        self._put(self._sequence + 1, max(time_ms, self._time_ms + CYCLE_MS), point)

    def finish(self) -> None:
        """Closing the link halts the arm with no ramp, so first let the queue run out."""
        time.sleep(self._lead_ms / 1000)
        if self._blind:
            self._link.discard(self._lead_ms / 1000)
            self.sent += 1
            self._link.send(self._link.codec.control(Control.STOP_TRAJECTORY))
            self._link.discard(self._lead_ms / 1000)
            self._link.abort()  # With no replies, a cut cable would have gone unnoticed.
            return
        deadline = time.monotonic() + DRAIN_S
        while self.control(Control.STOP_TRAJECTORY).result and time.monotonic() < deadline:
            time.sleep(0.02)

    def _end_if_stalled(self, point: Point) -> None:
        """Going on would jerk a halted arm, and queue all it missed ahead of any later stop."""
        silent_s = time.time() - self._sent_s if self._sequence else 0.0
        stalled_s = max(silent_s, to_s(time.monotonic_ns() - point.stamp_ns))
        if stalled_s > self._patience_s:
            reason = f"this computer stalled for {stalled_s:.1f} s"
            self._fail(reason)
            self.finish()
            raise DeviceError(reason)

    def _fill_queue(self, stamp_ns: int, queued_ms: int) -> None:
        """Stand still for long enough that the next point finds the queue at its right depth."""
        assert self._last is not None
        late_ms = (time.monotonic_ns() - stamp_ns) // NS_PER_MS
        time_ms = max(self._lead_ms - queued_ms - late_ms, CYCLE_MS)
        self._origin_ns = stamp_ns - (time_ms + FIRST_STEP_MS) * NS_PER_MS
        self._put(1, time_ms, self._last)

    def _put(self, sequence: int, time_ms: int, point: Point) -> None:
        fields = sequence, time_ms, point.position_rad, point.velocity_rad_s
        self._sequence, self._time_ms, self._last = sequence, time_ms, point
        if self._blind:
            self._transmit(*fields)
            self._link.discard(2 * CYCLE_MS / 1000)
            return
        try:
            deadline = time.monotonic() + REPLY_S
            while (reply := self._ask(*fields)).result == Result.BUSY:
                if time.monotonic() > deadline:
                    raise DeviceError("the controller stays busy")
                time.sleep(CYCLE_MS / 2000)
        except Silence:
            self._link.abort()  # The queue has run dry, so a later point would move the arm again.
            raise
        except Garbled as error:
            self._fail(str(error))
            self._blind = True
            return
        if reply.result == Result.INVALID and sequence > 0:
            self._fail(f"a point was refused: {reply.cause}")
            self._blind = True
        elif reply.result != Result.OK:
            raise DeviceError(reply.cause)

    def _transmit(self, sequence: int, time_ms: int, position: Array, velocity: Array) -> None:
        self.sent += 1
        self._sent_s = time.time()
        self._link.send(
            self._link.codec.point(sequence, time_ms, position.tolist(), velocity.tolist())
        )

    def _ask(self, sequence: int, time_ms: int, position: Array, velocity: Array) -> MotionReply:
        self._transmit(sequence, time_ms, position, velocity)
        reply = self._link.receive(self._patience_s)
        if not isinstance(reply, MotionReply) or (
            reply.result != Result.INVALID and reply[:2] != (sequence, Type.POINT)
        ):
            raise Garbled(f"{self._link.address} gave an unexpected reply: {reply}")
        return reply
