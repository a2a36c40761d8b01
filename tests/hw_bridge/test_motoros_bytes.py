"""Each side against literal bytes, worked out from MotoROS's SimpleMessage.h, never the other."""

import math
from contextlib import suppress

import numpy as np
import pytest
from damage import damaged
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from twinyard.core.messages import GripperState, JointState
from twinyard.hw_bridge.emulator import Network, Station
from twinyard.hw_bridge.motoros import protocol
from twinyard.hw_bridge.motoros.controller_model import ControllerModel
from twinyard.hw_bridge.motoros.emulator import ArmEmulator
from twinyard.hw_bridge.motoros.io_emulator import GripperEmulator
from twinyard.hw_bridge.motoros.protocol import Codec, Control, Garbled

Z = " 00000000"
# As big-endian words. 3f000000 is 0.5, bf800000 is -1.0, 3e800000 is 0.25.
PING = "0000000c 00000001 00000002" + Z
PONG = "0000000c 00000001 00000003 00000001"
START = "00000040 000007d1 00000002" + Z * 3 + " 00030db9" + Z * 10
STARTED = "00000048 000007d2 00000003 00000001" + Z * 2 + " 00030db9" + Z * 12
POINT_0 = "00000094 0000000e 00000002" + Z * 3 + " 00000007" + Z + " 3f000000 bf800000" + Z * 28
POINT_5 = (
    "00000094 0000000e 00000002" + Z * 2 + " 00000005 00000007 3f801062"  # 1.0005 s.
    " 3f000000 bf800000" + Z * 8 + " 3e800000" + Z * 19
)
REPLY = "00000048 000007d2 00000003 00000001 00000000 {:08x} 0000000e {:08x} {:08x}" + Z * 10
FEEDBACK = "00000090 0000000f 00000001" + Z * 2 + " 00000002" + Z + " 3f000000 bf800000" + Z * 28
STATUS = "00000028 0000000d 00000001" + Z + " 00000001" + Z * 4 + " 00000002 00000001"
READ = "00000010 000007d3 00000002" + Z + " 0000000b"
READ_ON = "00000014 000007d4 00000003 00000001 00000001" + Z
WRITE = "00000014 000007d5 00000002" + Z + " 0000271a 00000001"
WRITTEN = "00000010 000007d6 00000003 00000001" + Z
Q, STILL = np.array([0.5, -1.0]), np.zeros(2)


@pytest.fixture(params=["little", "big"])
def order(request):
    return request.param


@pytest.fixture
def wire(order):
    return lambda words: b"".join(int(word, 16).to_bytes(4, order) for word in words.split())


@pytest.fixture
def station(planar_arm, order):
    return Station(
        name="x",
        network=Network(),
        clock=lambda: 0,
        rate_hz=40,
        latency_s=0,
        arm=planar_arm,
        options={"byte_order": order},
    )


def test_what_the_driver_writes(order, wire):
    codec = Codec(order)
    assert codec.ping() == wire(PING)
    assert codec.control(Control.START_TRAJECTORY) == wire(START)
    assert codec.point(0, 0, Q, STILL) == wire(POINT_0)
    assert codec.point(5, 1000, Q, [0.25, 0]) == wire(POINT_5)
    assert codec.read_bit(protocol.input_address(2)) == wire(READ)
    assert codec.write_bit(protocol.output_address(1), True) == wire(WRITE)
    assert [protocol.output_address(n) for n in (8, 9, 889)] == [10017, 10020, 11120]


def test_what_the_driver_reads(order, wire):
    codec = Codec(order)
    for words, expected in {
        PONG: None,
        FEEDBACK: (0, (0.5, -1.0, *[0.0] * 8)),
        STATUS: (1, 0, 0, 0, 0, 2, 1),
        REPLY.format(5, 1, 0): (5, 14, 1, 0),
        READ_ON: (1, 0),
        WRITTEN: (None, 0),
    }.items():
        assert codec.frame_size(wire(words)) == len(wire(words))
        assert codec.decode(wire(words)) == expected
    with pytest.raises(Garbled):
        codec.decode(wire(FEEDBACK.replace("3f000000", "7fc00000")))
    with pytest.raises(Garbled, match="is byte_order right"):
        Codec({"little": "big", "big": "little"}[order]).frame_size(wire(STATUS))


@settings(derandomize=True)
@given(st.integers(1, 4_000_000))
def test_a_points_time_survives_float32_and_truncation(time_ms):
    time_s = np.frombuffer(Codec("little").point(1, time_ms, Q, STILL), "<f4")[7]
    assert int(time_s * np.float32(1000)) == time_ms


@settings(derandomize=True)
@given(st.binary(min_size=16, max_size=16))
def test_noise_is_never_taken_for_a_frame(head):
    with pytest.raises(Garbled):
        Codec("little").frame_size(head)


def test_what_the_arm_emulator_answers(station, wire):
    emulator = ArmEmulator(station)
    emulator.power_up(JointState(captured_ns=0, delivered_ns=0, position_rad=Q))

    def answer(data):
        return b"".join(emulator.framing.answer(data, emulator.services))

    assert answer(wire(POINT_0)) == wire(REPLY.format(0, 5, 5006))
    assert answer(wire(PING + " " + START)) == wire(PONG + " " + STARTED)
    assert emulator.state_frames(Q) == [wire(FEEDBACK), wire(STATUS)]
    assert answer(wire(POINT_0.replace("3f000000", "3e800000"))) == wire(REPLY.format(0, 3, 3011))
    assert answer(wire(POINT_0)) == wire(REPLY.format(0, 0, 0))
    assert answer(wire(POINT_5)) == wire(REPLY.format(5, 0, 0))
    assert answer(wire(POINT_5)) == wire(REPLY.format(5, 1, 0))
    refusal = (
        "00000048 000007d2 00000003 00000001 ffffffff ffffffff {:08x} 00000003 {:08x}" + Z * 10
    )
    assert answer(wire(POINT_5)[:100]) == wire(refusal.format(14, 3001))
    assert answer(wire("0000000c 00000063 00000002" + Z)) == wire(refusal.format(99, 3003))


WORDS = st.sampled_from(["7fc00000", "7f800000", "ff7fffff", "00000001", "ffffffff", "46600000"])


@pytest.mark.filterwarnings("ignore:invalid value")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.data())
def test_no_damaged_point_takes_the_emulated_arm_past_its_top_speed(station, wire, data):
    emulator = ArmEmulator(station)
    emulator.power_up(JointState(captured_ns=0, delivered_ns=0, position_rad=Q))
    words = f"{POINT_0} {POINT_5}".split()
    words[data.draw(st.integers(0, len(words) - 1))] = data.draw(WORDS)
    points, model = wire(" ".join(words)), emulator.model
    model.connected = True
    sent = wire(START) + data.draw(st.just(points) | damaged(points))
    assert emulator.framing.answer(sent, emulator.services)[0] == wire(STARTED)
    for _ in range(3):
        before = model.commanded
        model.cycle()
        assert (abs(model.commanded - before) <= 1.01 * 0.004 * station.arm.speed_rad_s).all()


@given(st.data())
def test_a_damaged_report_is_garbage_or_holds_finite_angles(data):
    codec, frame = Codec("big"), data.draw(damaged(bytes.fromhex(FEEDBACK))).ljust(1028, b"\0")
    with suppress(Garbled):
        report = codec.decode(frame[: codec.frame_size(frame)])
        assert np.isfinite(getattr(report, "position_rad", 0)).all()


def test_what_the_gripper_emulator_answers(station, wire):
    emulator = GripperEmulator(station)
    emulator.publish(GripperState(captured_ns=0, delivered_ns=0, gripped=False, overloaded=True))

    def answer(words):
        return b"".join(emulator.framing.answer(wire(words), emulator.services))

    assert answer(READ) == wire(READ_ON)
    assert not emulator.command(0).close
    assert answer(WRITE) == wire(WRITTEN)
    assert emulator.command(0).close
    failed = "00000010 000007d6 00000003 00000002 {:08x}"
    assert answer(WRITE.replace("0000271a", "0000000b")) == wire(failed.format(1002))
    assert answer(WRITE[:-1] + "2") == wire(failed.format(1003))


@pytest.fixture
def model():
    model = ControllerModel(Q, np.array([2.0, 2.0]))
    model.connected = True
    assert model.control(200121) == model.point(0, 0, 7, 0.0, Q, STILL) == (0, 0)
    return model


def play(model, cycles):
    return np.array([model.cycle() or model.commanded[0] for _ in range(cycles)])


def test_a_segment_is_the_cubic_through_both_ends(model):
    model.point(0, 1, 7, 1.0, np.array([1.0, -1.0]), np.array([0.3, 0.0]))
    t = np.arange(1, 251) * 0.004
    assert play(model, 250) == pytest.approx(0.5 + 1.2 * t**2 - 0.7 * t**3)
    assert play(model, 2) == pytest.approx([1.0, 1.0])
    assert model.abrupt_halts == 1


def test_points_off_the_cycles_grid_keep_their_speed(model):
    velocity = np.array([1.0, 0.0])
    model.point(0, 0, 7, 0.0, Q, velocity)
    path = []
    for k in range(1, 20):
        assert model.point(0, k, 7, 0.018 * k + 5e-4, Q + velocity * 0.018 * k, velocity) == (0, 0)
        path += [*play(model, 1)]
    assert np.diff([*path, *play(model, 60)]) == pytest.approx(0.004)


@pytest.mark.parametrize(
    ("change", "subcode"),
    [
        ({"group": 1}, 3004),
        ({"sequence": -1}, 3005),
        ({"valid": 3}, 3015),
        ({"time_s": 14400.0}, 3016),
        ({"velocity": np.array([0, 2.1])}, 3013),
    ],
)
def test_invalid_points_are_refused(model, change, subcode):
    point = {"group": 0, "sequence": 1, "valid": 7, "time_s": 1.0, "position": Q, "velocity": STILL}
    assert model.point(**point | change) == (3, subcode)


def test_the_unsafe_habits(model):
    assert model.point(0, 1, 7, 0.0, Q + 1, STILL) == (0, 0)  # Time stands still: nothing moves.
    assert play(model, 3) == pytest.approx(0.5)
    assert model.point(0, 2, 7, 3.0, Q + math.pi, STILL) == (0, 0)  # Out of range, yet accepted.
    left_at = play(model, 50)[-1]
    assert model.control(200122) == (2, 0)
    model.disconnect()
    assert play(model, 10)[-1] == left_at
    model.connected = True
    assert play(model, 10)[-1] > left_at  # The lost client's queue runs on.
    model.alarm = 4315
    model.interrupt(servos_off=True)
    assert model.control(200101) == (2, 5001)
    assert model.control(200121) == (0, 0)
    assert not model.alarm and model.servos_on


def test_a_hold_hides_behind_unpowered_servos(model):
    model.held = True
    model.interrupt(servos_off=False)
    assert model.control(200101) == (2, 5007)
    model.control(200113)
    assert model.control(200101) == (2, 5006)
    assert model.control(200121) == (5, 5006)
