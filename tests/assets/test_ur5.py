import numpy as np
import pytest

from twinyard.assets.bricks.kinematics import ARM, looking, posture, wrist_camera_pose
from twinyard.assets.ur5 import UR5
from twinyard.core.errors import UnreachableError
from twinyard.core.pose import from_quaternion, pose, separation
from twinyard.sim.bullet import bullet, silenced


def test_the_arm_is_that_of_the_published_urdf(shared_data):
    client = bullet.connect(bullet.DIRECT)
    with silenced():
        body = bullet.loadURDF(str(shared_data / "urdf/ur5.urdf"), physicsClientId=client)
    joints = [
        bullet.getJointInfo(body, k, client) for k in range(bullet.getNumJoints(body, client))
    ]
    moving = [joint for joint in joints if joint[2] == bullet.JOINT_REVOLUTE]
    tool = next(joint[0] for joint in joints if joint[12] == b"tool0")
    for theirs, ours in zip(moving, UR5.joints, strict=True):
        limits = (ours.lower_rad, ours.upper_rad, ours.effort_nm, ours.speed_rad_s)
        assert theirs[8:12] == pytest.approx(limits)
    for q in np.random.default_rng(0).uniform(-3, 3, (50, 6)):
        for joint, angle in zip(moving, q, strict=True):
            bullet.resetJointState(body, joint[0], angle, physicsClientId=client)
        position, xyzw = bullet.getLinkState(body, tool, 0, 1, client)[4:6]
        assert max(separation(UR5.forward(q), pose(position, from_quaternion(xyzw)))) < 1e-6
    bullet.disconnect(client)


def test_a_posture_puts_the_magnet_where_it_is_asked():
    rng = np.random.default_rng(1)
    for x, y, z, yaw in rng.uniform((0.5, -0.3, 0.2, -3), (0.8, 0.3, 0.8, 3), (100, 4)):
        X_BT = ARM.forward(posture(x, y, z, yaw))
        assert X_BT[:3, 3] == pytest.approx((x, y, z), abs=1e-9)
        assert X_BT[:3, 2] == pytest.approx((0, 0, -1), abs=1e-9)
        assert X_BT[:2, 0] == pytest.approx((np.cos(yaw), np.sin(yaw)), abs=1e-9)


@pytest.mark.parametrize("point", [(1.2, 0, 0.3), (0.7, 0, 1.3), (0.2, 0, 0.8)])
def test_a_point_out_of_reach_is_refused(point):
    with pytest.raises(UnreachableError):
        posture(*point)


def test_the_camera_looks_as_far_down_as_asked():
    X_BC = wrist_camera_pose(looking(posture(0.6, 0.2, 0.7), 0.4))
    assert X_BC[2, 2] == pytest.approx(-np.sin(0.4))
