"""Against the TUM RGB-D benchmark's real frames and trajectories (Sturm et al., CC BY 4.0)."""

import math

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from twinyard.core.errors import InputError
from twinyard.core.images import read_image
from twinyard.core.lens import Lens
from twinyard.core.messages import Frame
from twinyard.core.pose import from_rotvec, inverse, pose, separation
from twinyard.perception.slam.stages import VisualSlamStage
from twinyard.perception.slam.trajectory import Trajectory, read_tum, trajectory_error, tum_text

FREIBURG_1 = Lens(width=640, height=480, fx=517.3, fy=516.5, cx=318.6, cy=255.3)


@pytest.fixture
def truth(shared_data):
    return read_tum(shared_data / "trajectories" / "freiburg1_xyz-groundtruth.txt")


def random_trajectory(seed, count=50):
    rng = np.random.default_rng(seed)
    times = 1.3e9 + np.cumsum(rng.uniform(0.03, 0.1, count))
    return Trajectory.of(times, rng.normal(size=(count, 3)), rng.normal(size=(count, 4)))


def test_two_frame_odometry_agrees_with_motion_capture(shared_data, truth):
    folder = shared_data / "rgbd" / "tum_fr1_xyz"
    colours, depths = (sorted((folder / kind).glob("*.png")) for kind in ("rgb", "depth"))
    stage, times = (
        VisualSlamStage("kinect", FREIBURG_1, np.eye(4)),
        [float(p.stem) for p in colours],
    )
    for time_s, colour, depth in zip(times, colours, depths, strict=True):
        metres = (cv2.imread(str(depth), cv2.IMREAD_UNCHANGED) / 5000).astype(np.float32)
        at = round(time_s * 1e9)
        fix = stage.process(
            Frame(captured_ns=at, delivered_ns=at, rgb=read_image(colour), depth_m=metres)
        )
    turns = Slerp(truth.times_s, Rotation.from_matrix(truth.poses[:, :3, :3]))(times).as_matrix()
    places = np.transpose([np.interp(times, truth.times_s, x) for x in truth.poses[:, :3, 3].T])
    true = inverse(pose(places[0], turns[0])) @ pose(places[1], turns[1])
    (off_m, off_rad), (moved_m, turned_rad) = (
        separation(X, true) for X in (stage.slam.body.X, np.eye(4))
    )
    print(
        f"{1e3 * off_m:.1f} of {1e3 * moved_m:.1f} mm, {np.degrees((off_rad, turned_rad))} degrees"
    )
    assert fix.status == "tracking" and moved_m > 0.03
    # The benchmark's own RGBDSLAM trajectory is 6.4 mm and 0.68 degrees off on this pair.
    assert off_m < 0.005 and math.degrees(off_rad) < 0.6


def test_the_trajectory_error_is_the_published_tools(shared_data, truth):
    estimate = read_tum(shared_data / "trajectories" / "freiburg1_xyz-rgbdslam.txt")
    found = trajectory_error(estimate, truth)
    assert len(found.errors_m) == 785
    assert found.rmse_m == pytest.approx(0.013470, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_a_rigid_motion_is_no_error_but_a_mirror_image_is(seed):
    true, rng = random_trajectory(seed), np.random.default_rng(seed)
    X_ET = pose(rng.normal(size=3), from_rotvec(rng.normal(size=3)))
    found = trajectory_error(Trajectory(true.times_s[::2] + 0.004, X_ET @ true.poses[::2]), true)
    assert len(found.errors_m) == 25 and found.rmse_m < 1e-9
    np.testing.assert_allclose(found.X_TE, inverse(X_ET), atol=1e-9)
    mirrored = Trajectory(true.times_s, np.diag((-1, 1, 1, 1)) @ true.poses)
    assert trajectory_error(mirrored, true).rmse_m > 0.5
    with pytest.raises(InputError, match="no poses within"):
        trajectory_error(Trajectory(true.times_s + 100, true.poses), true)


@pytest.mark.parametrize(
    "retyped",
    [
        lambda text: text,
        lambda text: "\ufeffMy run\r\n\r\n" + text.replace("\n", "\r\n"),
        lambda text: text.replace("# ", "").replace(" ", ",").upper(),
        lambda text: text.replace(" ", ";").replace(".", ","),
    ],
)
def test_a_file_reads_back_however_it_was_saved(tmp_path, retyped):
    written, path = random_trajectory(0), tmp_path / "path.txt"
    path.write_bytes(retyped(tum_text(written)).encode())
    read = read_tum(path)
    np.testing.assert_allclose(read.times_s, written.times_s, rtol=0, atol=1e-6)
    np.testing.assert_allclose(read.poses, written.poses, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0 0 0 0 0 1\n", ":1: has 7 columns"),
        ("1 0 0 0 0 0 0 1\n2 0 0 0 0 0 0 0\n", ":2: qx qy qz qw is not a unit"),
        ("2 0 0 0 0 0 0 1\n1 0 0 0 0 0 0 1\n", ":2: the time goes backwards"),
        ("1 0 0 0 0 0 0 1\n2 nan 0 0 0 0 0 1\n", ":2: column 1 holds no number"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    (path := tmp_path / "path.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_tum(path)
