"""The wheels, against the mecanum equations and against a base on real rollers."""

import math

import numpy as np
import pytest

from twinyard.assets.body import Box, Link
from twinyard.assets.bricks.kinematics import ARM, CARRY
from twinyard.assets.bricks.robot import robot_links
from twinyard.core.clock import to_ns
from twinyard.core.messages import BaseVelocity
from twinyard.core.pose import pose
from twinyard.sim.bricks.base import RIM_SPEEDS, MecanumBase
from twinyard.sim.bricks.settings import BaseSettings
from twinyard.sim.devices.imu import SimImu
from twinyard.sim.imu_settings import ImuSettings
from twinyard.sim.joints import Joints
from twinyard.sim.render.scene import Lighting
from twinyard.sim.rig import SimRig
from twinyard.sim.world import World


@pytest.fixture
def make():
    rigs = []

    def build(friction=0.7, **settings):
        world = World(Lighting(), rate_hz=125)
        world.add(robot_links(), np.eye(4))
        joints = Joints(world, [joint.name for joint in ARM.joints])
        joints.start_at(CARRY.tolist())
        joints.drive(CARRY.tolist(), None, [150] * 6)
        base = MecanumBase(world, BaseSettings(**settings), friction)
        imu = SimImu(world, "chassis", ImuSettings(gyro_noise_deg_s=0), seed=0)
        rigs.append(SimRig(world, {"base": base, "imu": imu}))
        return rigs[-1]

    yield build
    for rig in rigs:
        rig.close()


def drive(rig, seconds, twist=None):
    """Returns the last readings of odometry and the IMU, and the true x, y and yaw."""
    for _ in range(round(seconds * 25)):
        if twist is not None:
            forward, left, turn = twist
            command = BaseVelocity(
                expires_ns=0, forward_m_s=forward, left_m_s=left, turn_rad_s=turn
            )
            rig.write({"base": command})
        rig.advance(rig.now_ns + to_ns(0.04))
    inbox, X = rig.read(), rig.world.pose_of("chassis")
    return inbox["base"][-1], inbox["imu"][-1], np.array([*X[:2, 3], math.atan2(X[1, 0], X[0, 0])])


def test_the_rims_follow_the_textbook_equations():
    reach = 0.2225 + 0.2045
    textbook = [[1, -1, -reach], [1, 1, reach], [1, 1, -reach], [1, -1, reach]]
    assert pytest.approx(np.array(textbook)) == RIM_SPEEDS


@pytest.mark.parametrize("twist", [(0.5, 0, 0), (0, 0.5, 0), (0.4, -0.4, 0), (0, 0, 0.5)])
def test_it_goes_where_the_wheels_take_it(make, twist):
    rig = make()
    before = drive(rig, 2, twist)[2]
    odometry, imu, after = drive(rig, 2, twist)
    assert (*odometry.velocity_m_s, odometry.turn_rad_s) == pytest.approx(twist, abs=1e-6)
    assert (after - before) / 2 == pytest.approx(twist, abs=0.015)
    assert imu.turn_rad_s[2] == pytest.approx((after - before)[2] / 2, abs=2e-3)
    assert imu.acceleration_m_s2 == pytest.approx((0, 0, 9.81), abs=0.1)


def test_it_slips_sideways_as_a_base_on_free_rollers_does(make):
    """One on sphere rollers, in PyBullet, covered 94 to 98% of the commanded distance."""
    odometry, _, true = drive(make(roller_resistance=0.08), 6, (0, 0.5, 0))
    assert 0.94 < true[1] / odometry.position_m[1] < 0.98


def test_unequal_wheels_make_odometry_drift(make):
    odometry, _, true = drive(make(radius_error_pct=(1, -1, 1, -1)), 6, (1, 0, 0))
    assert odometry.yaw_rad == pytest.approx(0, abs=1e-9)
    assert true[2] == pytest.approx(-0.01 * odometry.position_m[0] / 0.427, rel=0.15)


def test_a_wall_stops_it_and_its_wheels_spin(make):
    rig = make(friction=0.3)
    wall = Link(name="wall", mass=0, inertia=(0, 0, 0), colliders=[Box((0.2, 4, 0.4))])
    rig.world.add([wall], pose((1, 0, 0.2)), fixed=True)
    odometry, _, true = drive(rig, 6, (0.4, 0, 0))
    assert true[0] == pytest.approx(0.9 - 0.359, abs=0.005)
    assert odometry.position_m[0] > 2


def test_it_stops_without_commands_and_does_not_creep(make):
    rig = make()
    drive(rig, 1, (0.5, 0, 0))
    stopped = drive(rig, 3)[2]
    rig.world.before_step.append(lambda: rig.world.push("chassis", (100, 100, 0)))
    pushed = drive(rig, 2)[2]
    assert np.abs(pushed - stopped).max() < 0.003
    assert drive(rig, 5)[2] == pytest.approx(pushed, abs=1e-4)
