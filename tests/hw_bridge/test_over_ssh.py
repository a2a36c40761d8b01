import io
import pickle
import queue

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twinyard.core.errors import DeviceError
from twinyard.core.messages import Frame, Odometry
from twinyard.hw_bridge.pipe import Pipe
from twinyard.hw_bridge.safety.over_ssh import FramePacker, ReadingsOnly
from twinyard.hw_bridge.safety.protocol import Period, Report


def carried(message):
    data = io.BytesIO()
    FramePacker(data, pickle.HIGHEST_PROTOCOL).dump(message)
    return ReadingsOnly(io.BytesIO(data.getvalue())).load(), data.tell()


def test_readings_cross_whole_and_frames_small():
    rgb = np.broadcast_to(np.linspace([200, 0, 0], [0, 90, 255], 640), (480, 640, 3))
    stamps = {"captured_ns": 1, "delivered_ns": 2}
    odometry = Odometry(
        position_m=np.arange(4.0)[::2],
        yaw_rad=np.float64(0.5),
        velocity_m_s=np.ones(2),
        turn_rad_s=0.1,
        **stamps,
    )
    inbox = {"camera": [Frame(rgb=rgb.astype(np.uint8), **stamps)], "base": [odometry]}
    period, size = carried(Period(5, inbox))
    assert size < rgb.size / 10 and np.abs(period.inbox["camera"][0].rgb - rgb).max() < 5
    assert period.inbox["base"][0].position_m.tolist() == [0, 2]
    assert str(carried(Report(error=DeviceError("why")))[0].error) == "why"


def test_nothing_but_readings_is_built_from_what_the_robot_sends():
    with pytest.raises(pickle.UnpicklingError, match="is not a reading"):
        carried(Period(0, {"base": [print]}))


@given(st.sampled_from([b"", b"Last login: Mon\n", b"Welcome\n", b"\x1b[0m"]), st.integers(0, 300))
def test_a_stream_that_is_cut_or_greets_first_gives_whole_periods_and_then_ends(greeting, size):
    periods, heard = [Period(now_ns, {}) for now_ns in range(3)], queue.SimpleQueue()
    stream = (greeting + b"".join(map(pickle.dumps, periods)))[:size]
    Pipe(io.BytesIO(stream), io.BytesIO(), heard.put, ReadingsOnly).close()
    whole = 0 if greeting else size // len(pickle.dumps(periods[0]))
    assert list(iter(lambda: heard.get(timeout=5), None)) == periods[:whole]
