import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from twinyard.core.errors import InputError
from twinyard.perception.calibration.hand_eye import calibrate_hand_eye
from twinyard.perception.calibration.pose_log import PoseLog, read_pose_log


def simulated(seed, offset_s, axes=(1, 1, 1)):
    """An arm's log at 50 Hz, and a noisy camera's at 15 Hz with a gap and some wild poses."""
    rng = np.random.default_rng(seed)
    rates, phases = rng.uniform(0.3, 1.6, (2, 6)), rng.uniform(0, 6, (2, 6))
    p_HE, R_HE, R_BT = rng.uniform(-0.1, 0.1, 3), *(Rotation.random(rng=rng) for _ in range(2))

    def hand_at(times):
        waves = np.sin(times[:, None, None] * rates + phases).sum(axis=1)
        return 0.1 * waves[:, :3], Rotation.from_rotvec(0.25 * waves[:, 3:] * axes)

    hand_s, eye_s = np.arange(0, 40, 0.02), np.r_[3 : 20 : 1 / 15, 22 : 44 : 1 / 15]
    p_BH, R_BH = hand_at(eye_s)
    noise = rng.normal(0, 1, (len(eye_s), 6)) * np.where(rng.random((len(eye_s), 1)) < 0.02, 80, 1)
    p_TE = R_BT.inv().apply(p_BH + R_BH.apply(p_HE) - (0.5, 0.2, -0.4)) + 1e-3 * noise[:, :3]
    R_TE = R_BT.inv() * R_BH * R_HE * Rotation.from_rotvec(2e-3 * noise[:, 3:])
    hand = PoseLog("hand", hand_s + 1.7e9, *hand_at(hand_s))
    return hand, PoseLog("eye", eye_s + 1.7e9 - offset_s, p_TE, R_TE), p_HE, R_HE


@pytest.mark.parametrize(("seed", "offset_s"), [(0, 0.083), (1, -2.5), (2, 1.7e9)])
def test_a_known_transform_and_offset_are_recovered(seed, offset_s):
    hand, eye, p_HE, R_HE = simulated(seed, offset_s)
    found = calibrate_hand_eye(hand, eye)
    assert np.linalg.norm(found.position_m - p_HE) < 1e-3
    assert (Rotation.from_quat(found.quaternion_xyzw) * R_HE.inv()).magnitude() < np.radians(0.1)
    assert found.time_offset_s == pytest.approx(offset_s, abs=2e-3)


def test_logs_that_cannot_give_an_answer_are_refused():
    hand, eye, *_ = simulated(3, 0.0, axes=(0, 0, 1))
    with pytest.raises(InputError, match="one axis"):
        calibrate_hand_eye(hand, eye)
    hand, eye, *_ = simulated(3, 0.0)
    with pytest.raises(InputError, match="inverted"):
        calibrate_hand_eye(hand, eye.inverted())
    with pytest.raises(InputError, match=r"1\.(09|10)\d times the hand's"):
        calibrate_hand_eye(hand, PoseLog("eye", eye.times_s, 1.1 * eye.positions_m, eye.rotations))
    with pytest.raises(InputError, match="one motion"):
        calibrate_hand_eye(hand, simulated(4, 0.0)[1])


@pytest.mark.parametrize(
    "header",
    [
        "time,x,y,z,qx,qy,qz,qw",
        "timestamp,tx,ty,tz,q_x,q_y,q_z,q_w",
        "%time,field.pose.position.x,field.pose.position.y,field.pose.position.z,"
        + ",".join(f"field.pose.orientation.{axis}" for axis in "xyzw"),
        "Time (sec),p_RS_R_x [m],p_RS_R_y [m],p_RS_R_z [m],q_RS_x [],q_RS_y [],q_RS_z [],q_RS_w []",
        "t,x,y,z,q1,q2,q3,q0",
        "t [s],x [mm],y [mm],z [mm],qx,qy,qz,qw",
    ],
)
def test_a_header_gives_the_order_and_the_unit(tmp_path, header):
    hand = simulated(0, 0.0)[0][:30]
    scale = 1e3 if "mm" in header else 1
    rows = np.column_stack([hand.times_s, scale * hand.positions_m, hand.rotations.as_quat()])
    names = ",".join(header.split(",")[::-1])
    np.savetxt(tmp_path / "a.csv", rows[:, ::-1], delimiter=",", header=names, comments="")
    read = read_pose_log(tmp_path / "a.csv")
    assert read.positions_m == pytest.approx(hand.positions_m)
    assert read.rotations.approx_equal(hand.rotations).all()


@pytest.mark.parametrize("name", ["arm", "primesense1"])
def test_the_halves_of_real_logs_agree(shared_data, name):
    logs = (read_pose_log(shared_data / f"hand_eye/{name}_{end}.csv") for end in ("hand", "eye"))
    found = calibrate_hand_eye(*logs)
    assert found.halves_apart.mm < 15 and found.halves_apart.deg < 1
    assert all(half.residual_on_other.mm < 1.5 * found.residual.mm for half in found.halves)
