import math

import numpy as np
import pytest

from twinyard.core.errors import DeviceError
from twinyard.hw_bridge.mavlink.timeline import Series
from twinyard.hw_bridge.remote_clock import RemoteClock

MS = 1_000_000


@pytest.mark.parametrize("drift", [-1e-4, 0, 1e-4])
def test_the_clock_sees_through_jitter_and_follows_drift(drift):
    clock, rng = RemoteClock(), np.random.default_rng(0)
    clock.latency_ns = 5 * MS
    for step in range(6000):
        captured_ns = 10**12 + step * 16 * MS
        stamp_ns = int(step * 16 * MS * (1 + drift))
        clock.note(stamp_ns, captured_ns + int((5 + rng.uniform(0, 30)) * MS))
        assert step < 300 or abs(stamp_ns + clock.offset_ns - captured_ns) < 2 * MS
    with pytest.raises(DeviceError, match="restart"):
        clock.note(0, captured_ns)


def test_a_series_is_interpolated_and_only_briefly_extrapolated():
    series = Series(reach_ns=16 * MS)
    assert series.at(0) is None
    for ms in (0, 15, 35, 50):
        assert series.add(ms * MS, [2.0 * ms])
    assert not series.add(40 * MS, [0.0]) and not series.add(60 * MS, [math.nan])
    for ms in (0, 7, 20, 50, 60):
        assert series.at(ms * MS) == pytest.approx([2 * ms])
    assert series.at(-MS) is None and series.at(67 * MS) is None
    series.add(400 * MS, [0.0])
    assert series.at(200 * MS) is None


def test_angles_go_the_short_way_round():
    series = Series(reach_ns=0, angles=True)
    series.add(0, [3.1])
    series.add(100, [-3.1])
    assert series.at(75) == pytest.approx([-math.pi + (math.pi - 3.1) / 2])
