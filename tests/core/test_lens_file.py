import cv2
import numpy as np
import pytest

from twinyard.core.errors import InputError
from twinyard.core.lens import Lens
from twinyard.core.lens_file import read_lens, resized, ros_text
from twinyard.scenarios.loader import load

LENS = Lens(
    width=640, height=480, fx=520, fy=523, cx=311, cy=244, distortion=(-0.2, 0.05, 1e-3, 2e-3, 0.01)
)
POINTS = np.random.default_rng(0).uniform((-0.55, -0.4, 1), (0.55, 0.4, 1), (200, 3))


def by_opencv(path, terms):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.writeComment("flags: +fix_k4 +fix_k5")
    storage.write("cameraMatrix", LENS.matrix)
    storage.write("dist_coeffs", np.array([terms]))
    storage.release()
    return path


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_what_opencv_writes_is_read(tmp_path, suffix):
    assert read_lens(by_opencv(tmp_path / f"camera.{suffix}", LENS.distortion)) == LENS


@pytest.mark.parametrize("terms", [[1e308, 0, 0, 0, 0], [0, 0, 0, 0, 1e308, 1, 1, 1]])
def test_terms_that_would_overflow_are_refused(tmp_path, terms):
    with pytest.raises(InputError, match="finite numbers"):
        read_lens(by_opencv(tmp_path / "camera.yml", terms))


def test_a_rational_model_projects_as_opencv_does(tmp_path):
    terms = np.array([0.55, -2.7, 6e-4, -2e-4, 1.55, 0.43, -2.5, 1.47])
    expected = cv2.projectPoints(POINTS, np.zeros(3), np.zeros(3), LENS.matrix, terms)[0]
    lens = read_lens(by_opencv(tmp_path / "camera.yml", terms))
    assert abs(lens.project(POINTS) - expected.reshape(-1, 2)).max() < 0.5


@pytest.mark.parametrize("model", ["pinhole", "fisheye"])
def test_a_ros_file_round_trips_even_from_windows(tmp_path, model):
    terms = LENS.distortion if model == "pinhole" else (0.02, 0.01, 0.0, 0.0)
    lens = Lens(**vars(LENS) | {"model": model, "distortion": terms})
    (path := tmp_path / "c.yaml").write_text(ros_text(lens, "c"), "utf-8-sig", newline="\r\n")
    assert read_lens(path) == lens


def test_published_files(shared_data):
    chessboard = read_lens(shared_data / "calibration/chessboard/left_intrinsics.yml")
    assert (chessboard.fx, chessboard.distortion[4]) == pytest.approx((535.9157, 0.2383915))
    assert read_lens(shared_data / "calibration/charuco/tutorial_camera_charuco.yml").height == 480
    assert read_lens(shared_data / "calibration/ardrone_front.yaml").cy == pytest.approx(135.87937)


def test_a_scenario_takes_a_file_and_scales_it(tmp_path):
    (tmp_path / "camera.yaml").write_text(ros_text(LENS, "camera"))
    (path := tmp_path / "cell.yaml").write_text(
        "extends: refuel\ndevices:\n  up_camera: {calibration_file: camera.yaml}\n"
        "  forward_camera: {calibration_file: camera.yaml, width_px: 320}\n"
    )
    devices = load(path).draw().devices
    assert devices.up_camera.calibration_file is None
    assert devices.up_camera.lens.project(POINTS) == pytest.approx(LENS.project(POINTS))
    halved = (LENS.project(POINTS) + 0.5) / 2 - 0.5
    assert devices.forward_camera.lens.project(POINTS) == pytest.approx(halved)
    later = load(path, ["devices.up_camera.width_px=320"]).draw().devices
    assert later.up_camera.lens == devices.forward_camera.lens
    with pytest.raises(InputError, match=r"calibration_file: .*absent.yaml: cannot be read"):
        load(path, ["devices.up_camera.calibration_file=absent.yaml"])
    with pytest.raises(InputError, match="cannot be scaled"):
        resized(LENS, 640, 360)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("image_width", "wide", "has no image_width"),
        ("plumb_bob", "omni", r"c.yaml:\d+: distortion_model should be"),
        ("520.0", "x", r"c.yaml:\d+: camera_matrix should hold numbers"),
        ("-0.2, ", "-0.2, 1, ", "distortion_coefficients should hold 0 or 4 or 5"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    (path := tmp_path / "c.yaml").write_text(ros_text(LENS, "c").replace(old, new))
    with pytest.raises(InputError, match=message):
        read_lens(path)
