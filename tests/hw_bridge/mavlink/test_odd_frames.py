"""Frames with right checksums and any values, and plain noise, at each end of the link."""

import asyncio
import math
import re
from collections import defaultdict
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import numpy as np
import pytest
from damage import damaged
from hypothesis import given
from hypothesis import strategies as st

from twinyard.core.messages import FlightState
from twinyard.hw_bridge.emulator import Station
from twinyard.hw_bridge.mavlink.autopilot import MavlinkAutopilot
from twinyard.hw_bridge.mavlink.dialect import Codec
from twinyard.hw_bridge.mavlink.emulator import AutopilotEmulator
from twinyard.hw_bridge.mavlink.swing_sensor import MavlinkSwingSensor
from twinyard.hw_bridge.remote_clock import RemoteClock
from twinyard.hw_bridge.rig_file import EXAMPLES, load_rig

HOVER = FlightState(
    captured_ns=0,
    delivered_ns=0,
    position_m=np.array([0, 0, 3.0]),
    velocity_m_s=np.zeros(3),
    attitude_rad=np.zeros(3),
)
FLOATS = st.sampled_from([0, 1, -1, 4, 6, 30, 3e38, -3e38, 1e-45, math.nan, math.inf, -math.inf])
FIELDS = {"f": FLOATS, "B": st.sampled_from([0, 1, 7, 255]), "H": st.sampled_from([0, 7, 0x5C7])}
COMMANDS = st.sampled_from([21, 22, 176, 400, 511, 512])
DEVICES = load_rig(EXAMPLES / "payload.yaml").devices.values()


def fields(layout):
    kinds = [kind for n, kind in re.findall(r"(\d*)(\w)", layout) for _ in range(int(n or 1))]
    return st.tuples(*(FIELDS.get(kind, st.integers(0, 100)) for kind in kinds))


ORDERS = st.one_of(
    st.builds(lambda f, number: ("command", *f, number, 1, 1, 0), fields("7f"), COMMANDS),
    st.builds(lambda f: ("set_attitude", *f[:-1], 1, 1, f[-1]), fields("I8fB")),
    st.builds(lambda f: ("set_attitude", 0, 1, 0, 0, 0, 0, 0, 0, f, 1, 1, 7), FLOATS),
    st.builds(lambda f: ("set_position", *f, 1, 1, 1), fields("I11fH")),
)
REPORTS = st.one_of(
    *(
        st.builds(lambda f, name=name: (name, *f), fields(layout))
        for name, layout in {"attitude": "I6f", "local": "I6f", "heartbeat": "I5B"}.items()
    ),
    st.builds(lambda f: ("vector", *f, b"SWING"), fields("Q3f")),
)


def emulated(firmware):
    network = Mock(listen_udp=AsyncMock(return_value=Mock()), jitter_s=0.0, delay_s=0.0)
    options = {"firmware": firmware}
    emulator = AutopilotEmulator(
        Station(name="x", network=network, clock=int, rate_hz=50, latency_s=0, options=options)
    )
    asyncio.run(emulator.start(HOVER))
    emulator.firmware.set_mode("external")
    return emulator, network.listen_udp.call_args.args[1]


@pytest.mark.parametrize("firmware", ["px4", "ardupilot"])
@given(st.lists(ORDERS, min_size=1, max_size=3))
def test_no_order_breaks_the_emulator_or_its_flight(wire, firmware, orders):
    emulator, receive = emulated(firmware)
    for step, order in enumerate(orders, 1):
        receive(wire.frame(*order), None)
        emulator.publish(HOVER)
        command = emulator.command(step * 20_000_000)
        assert np.isfinite([command.roll_rad, command.pitch_rad, command.yaw_rad]).all()
        assert 0 <= command.thrust < 10


@pytest.mark.parametrize("firmware", ["px4", "ardupilot"])
@pytest.mark.parametrize("value", [math.inf, math.nan])
def test_a_setpoint_that_is_not_finite_is_not_flown(wire, firmware, value):
    emulator, receive = emulated(firmware)
    receive(wire.frame("set_position", 0, 0, 0, 0, value, *[0] * 7, 7, 1, 1, 1), None)
    receive(wire.frame("set_attitude", 0, 1, 0, 0, 0, 0, 0, 0, value, 1, 1, 7), None)
    receive(wire.frame("set_attitude", 0, value, 1, 1, 1, 0, 0, 0, 0.5, 1, 1, 7), None)
    assert emulator.command(20_000_000).thrust == pytest.approx(1)
    assert not emulator.steered


@given(st.data())
def test_a_damaged_frame_is_obeyed_as_it_was_sent_or_not_at_all(wire, data):
    frame = wire.frame("set_attitude", 0, 1, 0, 0, 0, 0, 0, 0, 0.5, 1, 1, 7)
    (sent,), spoilt = Codec(0, 0).decode(frame), data.draw(damaged(frame))
    emulator, receive = emulated("px4")
    receive(spoilt, None)
    packets = Codec(0, 0).decode(spoilt)
    assert emulator.report()["commands_received"] == packets.count(sent)
    for packet in packets:
        assert packet.get_type().startswith(("BAD_DATA", "UNKNOWN")) or packet == sent


@given(st.lists(REPORTS, max_size=6))
def test_any_reports_give_finite_readings_or_none(wire, reports):
    link = SimpleNamespace(clocks=defaultdict(RemoteClock), delay_ns=0)
    kinds = {"mavlink": MavlinkAutopilot, "mavlink_swing": MavlinkSwingSensor}
    drivers = [kinds[each.driver](each) for each in DEVICES if each.driver in kinds]
    calm = [(name, ms, *[0] * 6) for ms in (0, 1) for name in ("attitude", "local")]
    frames = [*calm, ("global", 1, *[0] * 8), *reports]
    for driver in drivers:
        driver.link = link
        for packet in Codec(0, 0).decode(b"".join(wire.frame(*each) for each in frames)):
            driver.hear(packet, 100_000_000)
        for reading in [*driver.read(), *driver.read_at(100_000_000)]:
            assert all(np.isfinite(value).all() for value in vars(reading).values())
        assert driver.commands_sent == 0
