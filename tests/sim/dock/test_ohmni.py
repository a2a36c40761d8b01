import math

import numpy as np
import pytest

from twinyard.assets.dock import datasheet as sheet
from twinyard.core.level_pose import wrapped
from twinyard.core.messages import BaseVelocity
from twinyard.core.pose import inverse
from twinyard.scenarios.dock.scoring import nose_in_dock
from twinyard.sim.dock.room import build_room, clearance_m, start_place
from twinyard.sim.dock.settings import DockDevices, DockWorld, FisheyeSettings, Start
from twinyard.sim.joints import Joints


@pytest.fixture
def room():
    rigs = []

    def build(**settings):
        rigs.append(build_room(DockWorld(**settings), DockDevices(), seed=0))
        return rigs[-1]

    yield build
    for rig in rigs:
        rig.close()


def drive(rig, speed, turn, seconds):
    """Returns the last odometry and battery readings."""
    until_ns = rig.now_ns + round(seconds * 1e9)
    rig.write({"base": BaseVelocity(expires_ns=until_ns, forward_m_s=speed, turn_rad_s=turn)})
    rig.advance(until_ns)
    inbox = rig.read()
    return inbox["base"][-1], inbox["battery"][-1]


def facing_the_pins(lateral_m, heading_deg):
    """A start from which driving straight brings the nose to the pins with those errors."""
    axle = 1j * lateral_m - 0.16 * np.exp(1j * math.radians(heading_deg))
    bearing = math.degrees(math.atan2(axle.imag, -axle.real))
    return Start(
        distance_m=abs(axle), bearing_deg=bearing, heading_deg=heading_deg, clearance_m=0.1
    )


def test_unequal_wheels_drive_the_arc_of_the_closed_form_and_odometry_does_not_know(room):
    rig = room(start=Start(distance_m=3), wheel_error_pct=(-2, 2))
    X_WS = rig.world.pose_of("ohmni")
    drive(rig, 0.2, 0, 5)
    odometry, _ = drive(rig, 0, 0, 1)
    X_SB = inverse(X_WS) @ rig.world.pose_of("ohmni")
    assert odometry.position_m == pytest.approx((1, 0), abs=0.003)
    assert math.atan2(X_SB[1, 0], X_SB[0, 0]) == pytest.approx(0.04 / sheet.TRACK_M, rel=0.05)


def test_it_turns_on_the_spot_and_the_caster_trails(room):
    rig = room()
    before = rig.world.pose_of("ohmni")[:2, 3]
    drive(rig, 0, 0.5, 3)
    odometry, _ = drive(rig, 0, 0, 0.6)
    assert nose_in_dock(rig.world)[2] == pytest.approx(1.5, abs=0.02)
    assert odometry.yaw_rad == pytest.approx(1.5, abs=0.01)
    assert math.dist(before, rig.world.pose_of("ohmni")[:2, 3]) < 0.003
    swivel = Joints(rig.world, ["caster_fork"]).positions()[0]
    steady = -math.acos(sheet.CASTER_TRAIL_M / sheet.CASTER_PIVOT_M)
    assert wrapped(swivel) == pytest.approx(steady, abs=0.1)


def test_a_command_that_expires_stops_the_wheels(room):
    rig = room()
    drive(rig, 0.2, 0, 0.5)
    rig.advance(rig.now_ns + 10**9)
    assert abs(rig.read()["base"][-1].velocity_m_s[0]) < 1e-3


@pytest.mark.parametrize("mast_hz", [1.2, 2.2])
def test_the_mast_sways_at_its_frequency_and_comes_to_rest_upright(room, mast_hz):
    rig = room(mast_hz=mast_hz)
    mast, pitches = Joints(rig.world, ["mast"]), []
    drive(rig, 0.1, 0, 0.3)
    rig.advance(rig.now_ns + 4 * 10**8)
    for _ in range(960):
        rig.advance(rig.now_ns + 1)
        pitches.append(mast.positions()[0])
    crossings = np.flatnonzero(np.diff(np.sign(pitches[:600])))
    assert 120 / np.diff(crossings).mean() == pytest.approx(mast_hz, rel=0.06)
    assert np.abs(pitches[-200:]).max() < 0.3 * np.abs(pitches).max()


@pytest.mark.parametrize(
    ("lateral_mm", "heading_deg", "charges"),
    [(0, 0, True), (17, 0, True), (-17, 0, True), (0, 4, True), (24, 0, False), (0, -7, False)],
)
def test_it_charges_only_within_the_capture_range(room, lateral_mm, heading_deg, charges):
    rig = room(start=facing_the_pins(lateral_mm / 1e3, heading_deg))
    charged = False
    # Up to the nearer pad's stop: pushed on from there, the robot would square itself.
    reach = sheet.PIN_TRAVEL_M - sheet.CONTACT_Y_M * abs(math.radians(heading_deg))
    while nose_in_dock(rig.world)[0] > 0.003 - reach:
        _, battery = drive(rig, 0.05 if nose_in_dock(rig.world)[0] > 0.01 else 0.01, 0, 0.1)
        charged |= battery.charging
        assert not battery.charging or nose_in_dock(rig.world)[0] < 0.001
    assert (charged | drive(rig, 0, 0, 0.3)[1].charging) == charges


def test_the_charge_rises_on_the_pins_and_stops_on_leaving(room):
    rig = room(start=facing_the_pins(0, 0), charge=0.5)
    assert drive(rig, 0.05, 0, 2.16)[1].charge < 0.5
    first, second = (drive(rig, 0, 0, 1)[1] for _ in range(2))
    watts = (second.charge - first.charge) * sheet.BATTERY_WH * 3600
    assert watts == pytest.approx(sheet.CHARGING_W, rel=0.02)
    assert not drive(rig, -0.05, 0, 0.5)[1].charging


def test_every_start_is_clear_in_range_and_on_its_bearing():
    rng = np.random.default_rng(0)
    for distance, bearing in rng.uniform((0.5, -60), (2, 60), (300, 2)):
        at = start_place(Start(distance_m=distance, bearing_deg=bearing))
        assert clearance_m(at) >= 0.5 and distance - 1e-9 <= abs(at) <= 2 + 1e-9
        assert math.degrees(math.atan2(at.imag, -at.real)) == pytest.approx(bearing)


@pytest.mark.parametrize("field_deg", [120, 140, 160])
def test_a_lens_sees_its_field_across_the_image(field_deg):
    lens = FisheyeSettings(field_deg=field_deg, k1=-0.03).lens
    left, right = lens.rays([(-0.5, lens.cy), (639.5, lens.cy)])
    assert math.degrees(math.acos(left @ right)) == pytest.approx(field_deg)
