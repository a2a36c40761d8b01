"""The emulated firmwares, fed frames that were packed by hand, on a clock that the test turns."""

import math
import socket
import struct
import time

import numpy as np
import pytest

from twinyard.core.clock import to_ns
from twinyard.core.messages import FlightState
from twinyard.hw_bridge.mavlink.emulator import AutopilotEmulator

STATE = FlightState(
    captured_ns=0,
    delivered_ns=0,
    position_m=np.array([5.0, -2.0, 3.0]),
    velocity_m_s=np.zeros(3),
    attitude_rad=np.array([0.125, -0.25, -0.5]),
)
NOSE_DOWN = (math.cos(0.1), 0, -math.sin(0.1), 0)


class Client:
    def __init__(self, bench, wire, port, firmware):
        self.now_ns, self.wire, self.port, self.bench = 0, wire, port, bench
        bench.clock = lambda: self.now_ns
        self.emulator, entry = bench.serve(
            AutopilotEmulator, "uav", lambda _: STATE, firmware=firmware
        )
        port.connect(("127.0.0.1", int(entry["address"].rpartition(":")[2])))
        port.settimeout(5)

    def command(self, number, *parameters):
        padded = (*parameters, *[math.nan] * (7 - len(parameters)))
        self.port.send(self.wire.frame("command", *padded, number, 1, 1, 0, system=245))
        self.frames = []
        while (reply := self.wire.parse(frame := self.port.recv(300)))[0] != "ack":
            self.frames.append(frame)
        assert (reply[1][0], reply[1][4]) == (number, 245)
        return reply[1][1]

    def steer(self, wxyz=NOSE_DOWN, thrust=0.5, mask=7):
        self.port.send(self.wire.frame("set_attitude", 0, *wxyz, 0, 0, 0, thrust, 1, 1, mask))
        self.command(512, 0)  # Once this is answered, the setpoint is in.

    def after(self, seconds):
        self.now_ns += to_ns(seconds)
        return self.emulator.command(self.now_ns)


@pytest.fixture
def connect(bench, wire):
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        yield lambda firmware: Client(bench, wire, port, firmware)


def test_its_reports_are_these_bytes(connect):
    client = connect("px4")
    time.sleep(0.1)
    payloads = {}
    for number in (0, 30, 32, 33):
        assert client.command(512, number) == 0
        payloads[number] = client.frames[-1][10:-2]
    assert payloads[0].hex() == "00000300020c810403"
    assert payloads[30].hex() == "c0d40100" + "0000003e" + "0000803e" + "0000003f"
    assert payloads[32][:16].hex() == "c0d40100" + "0000a040" + "00000040" + "0000e0c0"
    assert struct.unpack_from("<i", payloads[33], 16) == (2850,)
    assert client.command(31010) == 3


def test_px4_refuses_offboard_without_setpoints_and_leaves_it_when_they_stop(connect):
    client = connect("px4")
    assert client.command(176, 1, 6, 0) == 1
    client.steer()
    assert client.after(0.1).pitch_rad == pytest.approx(0, abs=1e-6)  # Not in offboard yet.
    assert client.command(176, 1, 6, 0) == 0
    client.steer(thrust=0.61)
    flown = client.after(0.9)
    assert flown.pitch_rad == pytest.approx(0.2)
    assert flown.thrust == pytest.approx(1.4 / 1.7, rel=0.01)  # 0.61 lifts the bare F450.
    assert client.after(0.2).pitch_rad == pytest.approx(0, abs=1e-6)
    assert client.emulator.report()["mode"] == "position"
    assert client.command(176, 1, 6, 0) == 1


def test_ardupilot_takes_thrust_as_a_climb_rate_without_its_option(connect):
    client = connect("ardupilot")
    assert client.command(176, 1, 4) == 0
    client.steer(thrust=0.372)
    assert client.after(0.02).thrust == pytest.approx(1 / math.cos(0.2))  # With angle boost.
    client.emulator.actions["param"]("GUID_OPTIONS", "0")
    client.steer(thrust=0.5)
    assert client.after(0.02).thrust == pytest.approx(1 / math.cos(0.2))  # Holds its height.
    client.steer(thrust=0.372)
    assert client.after(0.02).thrust < 0.9  # What was a hover is now a descent.


def test_ardupilot_levels_after_its_timeout_and_stays_in_guided(connect):
    client = connect("ardupilot")
    client.command(176, 1, 4)
    client.steer(thrust=0.2)
    assert client.after(2.9).pitch_rad == pytest.approx(0.2)
    levelled = client.after(0.2)
    assert (levelled.pitch_rad, levelled.thrust) == pytest.approx((0, 1))
    assert client.emulator.report()["mode"] == "external"


@pytest.mark.parametrize("flaw", [{"mask": 3}, {"wxyz": (1, 0, -0.1, 0)}, {"wxyz": [math.nan] * 4}])
def test_ardupilot_restarts_guided_mode_on_an_ill_defined_attitude(connect, flaw):
    client = connect("ardupilot")
    client.command(176, 1, 4)
    client.steer()
    client.steer(**flaw)
    assert client.after(0.02).pitch_rad == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("firmware", "mode"), [("px4", (6, 0)), ("ardupilot", (4,))])
def test_the_pilot_wins_and_only_force_disarms_in_the_air(connect, firmware, mode):
    client = connect(firmware)
    client.steer()
    client.command(176, 1, *mode)
    client.emulator.actions["mode"]("position")
    client.steer()
    assert client.after(0.02).pitch_rad == pytest.approx(0, abs=1e-6)
    assert client.command(400, 0) != 0 and client.after(0.02).thrust > 0.9
    assert client.command(400, 0, 21196) == 0 and client.after(0.02).thrust == 0
