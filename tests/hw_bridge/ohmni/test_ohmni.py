"""The Ohmni's drivers against the emulated bot_shell."""

import math
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from twinyard.core.errors import DeviceError
from twinyard.core.messages import BaseVelocity, BatteryState, Odometry
from twinyard.hw_bridge.driver_rig import bring_up
from twinyard.hw_bridge.ohmni.drivers import battery_from
from twinyard.hw_bridge.ohmni.emulator import OhmniBaseEmulator, OhmniBatteryEmulator
from twinyard.hw_bridge.ohmni.odometer import Odometer
from twinyard.hw_bridge.ohmni.settings import WheelCalibration
from twinyard.hw_bridge.ohmni.shell import Shell

AHEAD = BaseVelocity(forward_m_s=0.18, turn_rad_s=0.0, expires_ns=0)
REPLY = (
    "Last battery level: 50\nLast cell voltages: [3300, 3300, 3300, 3300, 3300]\nLast docked: 1\n"
)


def serve_base(bench, **options):
    def reading(emulator):
        still = {"position_m": np.zeros(2), "velocity_m_s": np.zeros(2)}
        return Odometry(**still, yaw_rad=0.0, turn_rad_s=0.0, **bench.stamps())

    return bench.serve(OhmniBaseEmulator, "base", reading, **options)


def lines(bench):
    return b"".join(bench.received("base.shell")).decode().splitlines()


def test_goals_have_the_signs_and_scale_that_owners_measured(bench):
    emulator, entry = serve_base(bench)
    driver = bench.armed(entry)
    assert set(lines(bench)) == {"apos 0", "apos 1"}
    bench.keep_sending(driver, AHEAD, lambda: "manual_move 250 -250" in lines(bench))
    assert emulator.command(0).forward_m_s == pytest.approx(0.18)
    clockwise = BaseVelocity(forward_m_s=0.0, turn_rad_s=-0.18 / 0.166, expires_ns=0)
    bench.keep_sending(driver, clockwise, lambda: "manual_move 250 250" in lines(bench))
    assert emulator.command(0).turn_rad_s == pytest.approx(clockwise.turn_rad_s)
    driver.close()
    time.sleep(0.05)
    assert emulator.report() == {"commands_received": driver.commands_sent, "driving": False}


@pytest.mark.parametrize("cause", ["silence", "hang up", "deadman killed"])
def test_the_wheels_are_stopped_whatever_fails(bench, eventually, cause):
    emulator, entry = serve_base(bench)
    driver = bench.armed(entry)
    bench.keep_sending(driver, AHEAD, lambda: emulator.report()["driving"])
    if cause == "hang up":
        bench.call(lambda: [each.close() for each in bench.network.connections])
    elif cause == "deadman killed":
        driver._deadman.process.kill()
    if cause != "silence":
        bench.keep_sending(driver, AHEAD, lambda: driver.fault)
    eventually(lambda: not emulator.report()["driving"])


def test_the_emulator_has_no_watchdog(bench, eventually):
    emulator, entry = serve_base(bench)
    shell = Shell(entry["address"])
    shell.expect_greeting()
    shell.tell("manual_move 100 -100")
    shell.close()
    eventually(lambda: emulator.report()["driving"])
    assert emulator.command(10**12).forward_m_s == pytest.approx(0.072)


def test_tcp_is_read_but_never_armed_even_on_loopback(bench):
    emulator, entry = serve_base(bench, bot_shell="tcp")
    assert entry["address"].startswith("tcp://127.0.0.1:")
    driver = bench.driver(entry)
    bring_up(driver)
    assert "experimental" in driver.notes()[0] and "cannot be armed" in driver.notes()[1]
    with pytest.raises(DeviceError, match=r"TCP is a network link.*guard\.ssh"):
        driver.check_ready()
    driver.close()
    assert emulator.report()["commands_received"] == 0


def test_a_unix_socket_that_a_tunnel_serves_is_a_network_link_too(tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "sock"
    script = (
        "import pathlib, socket, sys; pathlib.Path('/proc/self/comm').write_text('ssh');"
        "s = socket.socket(socket.AF_UNIX); s.bind(sys.argv[1]); s.listen(); print(flush=True);"
        "s.accept()[0].recv(1)"
    )
    with subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE) as tunnel:
        tunnel.stdout.readline()
        shell = Shell(f"unix://{path}")
        reason = shell.remoteness()
        shell.close()
    assert reason.endswith("is forwarded by ssh")


def test_replies_are_found_among_other_lines(bench, eventually):
    def reading(emulator):
        return BatteryState(charge=0.5, charging=True, **bench.stamps())

    base = bench.armed(serve_base(bench)[1], rate_hz=50)
    battery = bench.armed(bench.serve(OhmniBatteryEmulator, "battery", reading)[1], rate_hz=20)
    for _ in range(40):
        bench.call(bench.network.garble, "base")
        bench.call(bench.network.garble, "battery")
        time.sleep(0.01)
    odometry, states = base.read(), battery.read()
    assert len(odometry) > 10 and not np.any([each.position_m for each in odometry])
    assert len(states) > 3 and {(each.charge, each.charging) for each in states} == {(0.5, True)}
    assert base.fault is None and battery.fault is None


def test_both_known_battery_replies_and_damaged_ones(mutations):
    assert battery_from(REPLY) == (0.5, True)
    cells = "Last battery: [ 2980, 2980, 2980, 2980, 2980 ]\r\nLast docked: 0\r\n"
    assert battery_from(cells) == (0.5, False)
    for data in mutations(REPLY.encode(), 1000):
        battery = battery_from(data.decode("latin-1"))
        assert battery is None or 0 <= battery[0] <= 1


def test_no_bad_line_moves_the_emulated_wheels(bench, mutations, eventually):
    emulator, entry = serve_base(bench)
    bad = [b"manual_move 1", b"manual_move nan 1", b"manual_move 1e9 1", b"manual_move 1 2 3"]
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(entry["address"].removeprefix("unix://"))
        link.sendall(b"\n".join([*bad, *mutations(b"apos 0\nbattery", 300), b"manual_move 0 0\n"]))
        eventually(lambda: emulator.report()["commands_received"])
    assert emulator.report() == {"commands_received": 1, "driving": False}


def counts(left_m, right_m):
    per_m = 16384 * (30 / 11) / (math.pi * 0.1505)
    return round(left_m * per_m + 777) % 16384, round(-right_m * per_m) % 16384


@pytest.mark.parametrize("seed", range(5))
def test_odometry_follows_a_circle_through_wraps_and_uneven_polls(seed):
    """At the end, a poll's travel is more than a whole wrap."""
    draws, odometer, time_s = np.random.default_rng(seed), Odometer(WheelCalibration()), 0.0
    while time_s < 6:
        travel_m = 0.1 * time_s**2  # On a circle of 1 m, turning left.
        stamp_ns = round(time_s * 1e9)
        seen = odometer.update(*counts(travel_m * 0.834, travel_m * 1.166), stamp_ns, 0, True)
        time_s += draws.choice([0.02, 0.05, 0.05, 0.3])
    assert seen.position_m == pytest.approx([math.sin(travel_m), 1 - math.cos(travel_m)], abs=1e-3)
    assert seen.yaw_rad == pytest.approx(math.remainder(travel_m, math.tau), abs=1e-3)
    assert seen.velocity_m_s[0] == pytest.approx(0.2 * stamp_ns / 1e9, abs=0.05)


def test_a_long_gap_loses_the_odometry_only_if_the_wheels_may_have_turned():
    odometer = Odometer(WheelCalibration())
    odometer.update(5, 5, 0, 0, False)
    assert not odometer.update(5, 5, 10**9, 0, False).position_m.any()
    with pytest.raises(DeviceError, match="lost its odometry"):
        odometer.update(5, 5, 2 * 10**9, 0, True)
