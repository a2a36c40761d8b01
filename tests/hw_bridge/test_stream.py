"""The point stream on a clock that the test moves."""

from types import SimpleNamespace

import numpy as np
import pytest

from twinyard.core.errors import DeviceError
from twinyard.hw_bridge.motoros import stream
from twinyard.hw_bridge.motoros.protocol import Garbled, MotionReply, Type

MS = 1_000_000


class FakeLink:
    """Accepts every point. Its frames are their sequence numbers."""

    def __init__(self):
        self.codec = SimpleNamespace(point=lambda sequence, *_: sequence, control=lambda _: None)
        self.frames, self.garbled, self.aborted, self.now_ns = [], False, False, 0
        self.asleep_s = 0.0
        self.send = self.frames.append

    def round_trips_s(self):
        return [0.0]

    def ask(self, *_):
        return MotionReply(0, 0, 0, 0)

    def receive(self, timeout_s):
        if self.garbled:
            raise Garbled("garbage")
        return MotionReply(self.frames[-1], Type.POINT, 0, 0)

    def discard(self, duration_s):
        pass

    def abort(self):
        self.aborted = True


def point(time_ms):
    return stream.Point(time_ms * MS, np.array([time_ms / 1e4]), np.array([0.1]))


@pytest.fixture
def moving(monkeypatch):
    """A stream that began a minute after it was armed. Its last point was at 61 s."""
    link = FakeLink()
    clock = SimpleNamespace(
        monotonic_ns=lambda: link.now_ns,
        monotonic=lambda: link.now_ns / 1e9,
        time=lambda: link.now_ns / 1e9 + link.asleep_s,
        sleep=lambda _: None,
    )
    monkeypatch.setattr(stream, "time", clock)
    points = stream.PointStream(link, 0.1, lambda reason: None)
    points.start(lambda: np.array([6.0]))
    for time_ms in range(60_000, 61_001, 20):
        link.now_ns = time_ms * MS
        points.send(point(time_ms))
    link.frames.clear()
    return points, link


@pytest.mark.parametrize(
    ("time_ms", "now_ms", "asleep_s"),
    [(61_020, 63_000, 0), (63_000, 63_000, 0), (61_020, 61_020, 2)],
    ids=["an old point", "a fresh point", "a suspend"],
)
def test_after_a_stall_the_arm_is_not_set_off_again(moving, time_ms, now_ms, asleep_s):
    points, link = moving
    link.now_ns, link.asleep_s = now_ms * MS, asleep_s
    with pytest.raises(DeviceError, match=r"stalled for 2\.0 s"):
        points.send(point(time_ms))
    assert link.frames == []


def test_a_point_that_is_a_little_late_still_goes(moving):
    points, link = moving
    link.now_ns = 61_090 * MS
    points.send(point(61_020))
    assert len(link.frames) == 1


def test_points_sent_blind_cannot_arrive_after_the_run(moving):
    points, link = moving
    link.garbled = True
    points.send(point(61_020))
    points.finish()
    assert link.aborted
