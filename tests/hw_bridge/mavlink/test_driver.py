"""The drivers against a scripted autopilot that shares no code with them or the emulator."""

import math
import os
import select
import socket
import threading
import time
import tty
from contextlib import ExitStack, closing

import numpy as np
import pytest

from twinyard.core.errors import DeviceError
from twinyard.core.messages import AttitudeTarget, HoldPosition
from twinyard.hw_bridge.driver_rig import DriverRig, bring_up
from twinyard.hw_bridge.mavlink import autopilot, swing_sensor
from twinyard.hw_bridge.mavlink.settings import AutopilotSettings, SwingSensorSettings

POSITION, OFFBOARD, HOLD = 0x30000, 0x60000, 0x3040000
LOITER = 5


class Stub:
    """5 m north and 2 m east of an origin that is 7 m above it; 3 m above its home."""

    def __init__(self, wire, port, firmware):
        self.wire, self.port, self.px4 = wire, port, firmware == "px4"
        self.mode, self.base_mode, self.status = POSITION if self.px4 else LOITER, 129, 4
        self.landed, self.above_home_mm, self.velocity = 2, 3000, (0.1, 0.2, 0.3)
        self.thrust, self.swing, self.mode_result = 0.6, (0.05, 0.02, 1), 0
        self.parameters = {b"GUID_OPTIONS": 8, b"ATC_ANGLE_BOOST": 1}
        self.heartbeats = True  # Else only on request.
        self.heard, self.done = [], threading.Event()
        self.thread = threading.Thread(target=self.run, daemon=True)
        self.thread.start()

    def of(self, *names):
        return [fields for name, fields, _ in self.heard if name in names]

    @property
    def modes_asked(self):
        return [fields[:3] for fields in self.of("command") if fields[7] == 176]

    def send(self, name, *fields, **source):
        os.write(self.port, self.wire.frame(name, *fields, **source))

    def beat(self):
        self.send("heartbeat", self.mode, 2, 12 if self.px4 else 3, self.base_mode, self.status, 3)

    def run(self):
        unread, due = b"", 0.0
        while not self.done.is_set():
            try:
                if time.monotonic() >= due:
                    due = time.monotonic() + 1 / 60
                    self.report(int(1e3 * time.monotonic()) % 10**9)
                if select.select([self.port], [], [], 0.004)[0]:
                    unread += os.read(self.port, 4096)
                while len(unread) > 1 and len(unread) >= (size := unread[1] + 12):
                    frame, unread = unread[:size], unread[size:]
                    self.answer(*self.wire.parse(frame), frame)
            except OSError:
                time.sleep(0.01)

    def report(self, ms):
        if self.heartbeats:
            self.beat()
        self.send("heartbeat", 0, 2, 12, 0, 3, 3, system=2)  # Another aircraft, disarmed.
        self.send("heartbeat", 0, 26, 8, 0, 4, 3, component=154)  # A gimbal.
        self.send("attitude", ms, 0.1, 0.2, 0.3, 0, 0, 0)
        self.send("local", ms, 5, 2, 7, *self.velocity)
        self.send("global", ms, 0, 0, 0, self.above_home_mm, 0, 0, 0, 0)
        self.send("landed", 0, self.landed)
        self.send("thrust", ms, 1, 0, 0, 0, 0, 0, 0, self.thrust, 0)
        self.send("vector", 1000 * ms, 9, 9, 9, b"OTHER")
        if self.swing:
            self.send("vector", 1000 * ms, *self.swing, b"SWING")

    def answer(self, name, fields, frame):
        self.heard.append((name, fields, frame))
        if name == "param_read" and (key := fields[3].rstrip(b"\0")) in self.parameters:
            self.send("param", self.parameters[key], 2, 0, key, 6)
        elif name == "command" and fields[7] == 512:
            self.beat()
        elif name == "command" and fields[7] == 176:
            if self.mode_result == 0:
                main, sub = int(fields[1]), int(fields[2])
                self.mode = main << 16 | sub << 24 if self.px4 else main
            self.send("ack", 176, self.mode_result, 0, 0, 1, 191)

    def close(self):
        self.done.set()
        self.thread.join()


@pytest.fixture
def aircraft(wire, monkeypatch):
    """Returns the stub, and a rig with both drivers that is not yet connected."""
    monkeypatch.setattr(autopilot, "PRIMING_S", 0.15)
    monkeypatch.setattr(swing_sensor, "SILENT_S", 1.0)
    stack = ExitStack()

    def start(firmware="px4", scheme="udpin", keys=None, **calibration):
        if scheme == "serial":
            port, far = os.openpty()
            tty.setraw(far)
            os.set_blocking(port, False)
            stack.callback(os.close, port), stack.callback(os.close, far)
            address = f"serial://{os.ttyname(far)}:115200"
        else:
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", 0))
                place = probe.getsockname()
            near = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            near.connect(place)
            port, address = near.fileno(), f"udpin://127.0.0.1:{place[1]}"
        stub = stack.enter_context(closing(Stub(wire, port, firmware)))
        devices = {
            "autopilot": AutopilotSettings(
                driver="mavlink",
                firmware=firmware,
                address=address,
                calibration={"hover_thrust": 0.6, "home_height_m": 0.2, **calibration},
                **keys or {},
            ),
            "swing": SwingSensorSettings(
                driver="mavlink_swing",
                address=address,
                buffer_s=0.05,
                calibration={"zero_deg": (math.degrees(0.01), 0.0)},
            ),
        }
        return stub, stack.enter_context(closing(DriverRig(devices)))

    with stack:
        yield start


def tilt(roll=0.0, pitch=0.0, yaw=0.0, thrust=1.0):
    angles = {"roll_rad": roll, "pitch_rad": pitch, "yaw_rad": yaw}
    return {"autopilot": AttitudeTarget(expires_ns=10**12, thrust=thrust, **angles)}


def flying(aircraft, *arguments, **keys):
    stub, rig = aircraft(*arguments, **keys)
    rig.connect()
    rig.arm()
    rig.start_clock()
    return stub, rig


@pytest.mark.parametrize("scheme", ["udpin", "serial"])
def test_readings_are_z_up_above_the_ground_and_in_pairs_of_one_age(aircraft, scheme):
    _, rig = aircraft(scheme=scheme)
    rig.connect()
    rig.start_clock()
    inboxes = []
    for period in range(1, 40):
        rig.advance(period * 16_666_666)
        inboxes.append(rig.read())
    pairs = [(*each["autopilot"], *each["swing"]) for each in inboxes if len(each) == 2]
    assert len(pairs) > 25 and rig.fault is None
    for flight, swing in pairs:
        assert flight.captured_ns == swing.captured_ns == flight.delivered_ns - 54_000_000
        assert flight.position_m == pytest.approx([5, -2, 3.2])
        assert flight.velocity_m_s == pytest.approx([0.1, -0.2, -0.3])
        assert flight.attitude_rad == pytest.approx([0.1, -0.2, -0.3])
        assert swing.angles_rad == pytest.approx([0.04, -0.02])


def test_a_fixed_origin_places_the_ground_instead_of_home(aircraft):
    _, rig = aircraft(home_height_m=None, origin_height_m=9.5)
    rig.connect()
    assert rig.drivers["autopilot"].read()[-1].position_m[2] == pytest.approx(2.5)


def test_tcp_carries_it_too_and_a_hang_up_is_a_fault(wire, eventually):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcpout://127.0.0.1:{server.getsockname()[1]}"
        with closing(
            SwingSensorSettings(driver="mavlink_swing", address=address).build()
        ) as driver:
            connecting = threading.Thread(target=bring_up, args=(driver,))
            connecting.start()
            with server.accept()[0] as client, closing(Stub(wire, client.fileno(), "px4")):
                connecting.join()
                assert driver.read()[-1].angles_rad == pytest.approx([0.05, -0.02])
            eventually(lambda: address in (driver.fault or ""))


def test_unarmed_it_only_asks_for_data(aircraft):
    stub, rig = aircraft("ardupilot", hover_thrust=None)
    rig.connect()
    notes = rig.drivers["autopilot"].notes()
    rig.write(tilt())
    rig.close()
    assert "it is 3.20 m above the ground" in notes and "its thrust command is 0.600" in notes
    assert {name for name, *_ in stub.heard} <= {"heartbeat", "command", "param_read"}
    assert {fields[7] for fields in stub.of("command")} == {511, 512} and not rig.commands_sent


def test_setpoints_flow_before_offboard_and_the_bytes_are_north_east_down(aircraft, eventually):
    stub, rig = flying(aircraft, zero_thrust=0.1, thrust_exponent=2.0)
    frames = [
        frame for name, fields, frame in stub.heard if name == "set_position" or 176 in fields
    ]
    assert [frame[7] for frame in frames[:2]] == [84, 84]
    assert frames[0][5:7].hex() == "01bf" and frames[0][14:-2].hex() == "00" * 44 + "c70d010101"
    change = next(frame for frame in frames if frame[7] == 76)
    assert change[10:-2].hex() == "0000803f0000c040" + "00" * 20 + "b0000101"
    half = math.sin(0.1), math.cos(0.1)
    for angles, wxyz in (
        ({"roll": 0.2}, (half[1], half[0], 0, 0)),  # Right side down, in both frames.
        ({"pitch": 0.2}, (half[1], 0, -half[0], 0)),  # Nose down.
        ({"yaw": 0.2}, (half[1], 0, 0, -half[0])),  # To the west.
        ({"roll": math.pi / 2, "pitch": math.pi / 2, "yaw": math.pi}, (0.5, -0.5, -0.5, -0.5)),
    ):
        rig.start_clock()
        rig.write(tilt(**angles, thrust=1.44))
        eventually(
            lambda q=wxyz: any(abs(np.dot(f[1:5], q)) > 1 - 1e-6 for f in stub.of("set_attitude"))
        )
    assert stub.of("set_attitude")[-1][5:] == pytest.approx((0, 0, 0, 0.1 + 0.5 * 1.2, 1, 1, 7))


def test_ardupilots_angle_boost_is_undone(aircraft, eventually):
    stub, rig = flying(aircraft, "ardupilot")
    rig.write(tilt(roll=0.3, pitch=0.2))
    eventually(lambda: len(stub.of("set_attitude")))
    assert stub.of("set_attitude")[0][8] == pytest.approx(0.6 * math.cos(0.3) * math.cos(0.2))


def test_a_hold_or_a_silent_guard_streams_zero_velocity_with_no_mode_change(aircraft, eventually):
    stub, rig = flying(aircraft)
    for pause in (lambda: rig.write({"autopilot": HoldPosition(expires_ns=10**12)}), lambda: None):
        rig.start_clock()
        tilts = len(stub.of("set_attitude"))
        rig.write(tilt(roll=0.1))
        eventually(lambda before=tilts: len(stub.of("set_attitude")) > before)
        pause()
        holds = len(stub.of("set_position"))
        eventually(lambda before=holds: len(stub.of("set_position")) > before + 3, 2.0)
    assert stub.modes_asked == [(1, 6, 0)] and rig.fault is None


@pytest.mark.parametrize(
    ("firmware", "after_run", "modes"),
    [
        ("px4", "hold", [(1, 6, 0), (1, 4, 3)]),
        ("px4", "land", [(1, 6, 0), (1, 4, 6)]),
        ("ardupilot", "hold", [(1, 4, 0), (1, 17, 0)]),
        ("ardupilot", "land", [(1, 4, 0), (1, 9, 0)]),
    ],
)
def test_it_hands_back_and_never_arms_or_disarms(aircraft, firmware, after_run, modes):
    stub, rig = flying(aircraft, firmware, keys={"after_run": after_run})
    rig.write(tilt())
    rig.close()
    assert stub.modes_asked == modes
    assert {fields[7] for fields in stub.of("command")} == {176, 511, 512}


def test_the_pilots_switch_ends_the_run_for_good(aircraft, eventually):
    stub, rig = flying(aircraft, keys={"after_run": "land"})
    stub.mode = POSITION
    eventually(lambda: rig.fault)
    assert "its pilot, or a failsafe, chose Position" in rig.fault
    sent, stub.mode = rig.commands_sent, OFFBOARD  # Not even if the switch goes back.
    time.sleep(0.15)
    rig.write(tilt())
    rig.close()
    assert rig.commands_sent <= sent + 1 and stub.modes_asked == [(1, 6, 0)]


def test_a_switch_that_no_heartbeat_has_shown_yet_is_not_overridden(aircraft):
    stub, rig = flying(aircraft, keys={"after_run": "land"})
    stub.heartbeats = False
    time.sleep(0.1)
    stub.mode = POSITION
    rig.close()
    assert stub.modes_asked == [(1, 6, 0)]


def test_a_refused_hand_back_is_told(aircraft, caplog):
    stub, rig = flying(aircraft)
    stub.mode_result = 1
    rig.close()
    assert "did not confirm Hold" in caplog.text


@pytest.mark.parametrize(
    ("firmware", "state", "calibration", "message"),
    [
        ("px4", {"base_mode": 1}, {}, "it is not armed"),
        ("px4", {"landed": 1}, {}, "does not report being in the air"),
        ("px4", {"status": 5}, {}, "reports a failsafe"),
        ("px4", {"mode": OFFBOARD}, {}, "is in Offboard, not one of Position, Altitude, Hold"),
        ("px4", {"above_home_mm": 900}, {}, "below takeover_height_m"),
        ("px4", {"velocity": (2, 0, 0)}, {}, "flying at 2.0 m/s"),
        ("px4", {"swing": None}, {}, "the angle sensor is missing"),
        ("px4", {"swing": (0, 0, 0)}, {}, "the angle sensor is missing"),
        ("px4", {"swing": (0, 0, 2)}, {}, "in version 2"),
        ("px4", {"swing": (12, 0, 1)}, {}, "not in radians"),
        ("px4", {"px4": False}, {}, "not a multirotor that runs px4"),
        ("px4", {}, {"hover_thrust": None}, "no calibration.hover_thrust"),
        ("px4", {}, {"hover_thrust": 0.4}, "is 0.4, but the autopilot is commanding 0.600"),
        ("ardupilot", {"parameters": {b"GUID_OPTIONS": 4, b"ATC_ANGLE_BOOST": 1}}, {}, "to 12"),
        ("ardupilot", {"parameters": {b"ATC_ANGLE_BOOST": 1}}, {}, "GUID_OPTIONS cannot be read"),
    ],
)
def test_it_refuses_to_start(aircraft, firmware, state, calibration, message):
    stub, rig = aircraft(firmware, **calibration)
    vars(stub).update(state)
    time.sleep(0.05)
    with pytest.raises(DeviceError, match=message):
        rig.connect()
        rig.arm()
    rig.close()
    assert not stub.of("set_attitude", "set_position") and not stub.modes_asked


def test_it_is_not_taken_over_outside_its_workspace(aircraft):
    stub, rig = aircraft(keys={"limits": {"workspace_min_m": (50, -99, 0)}})
    rig.connect()
    with pytest.raises(DeviceError, match="outside its workspace"):
        rig.arm()
    assert not stub.of("set_attitude", "set_position") and not stub.modes_asked


def test_a_stop_during_the_checks_leaves_it_to_its_pilot(aircraft):
    stub, rig = aircraft()
    rig.connect()
    rig.arm(called_off=lambda: bool(rig.drivers["autopilot"]._hover_mode))
    rig.write(tilt())
    rig.close()
    assert not stub.of("set_attitude", "set_position") and not stub.modes_asked


def test_a_refused_takeover_is_not_repeated(aircraft):
    stub, rig = aircraft()
    stub.mode_result = 1
    rig.connect()
    with pytest.raises(DeviceError, match="refused Offboard"):
        rig.arm()
    rig.close()
    assert stub.modes_asked == [(1, 6, 0)]


def test_garbage_is_a_fault(aircraft, eventually):
    stub, rig = aircraft()
    rig.connect()
    os.write(stub.port, b"hello")
    eventually(lambda: "garbage" in (rig.fault or ""))
