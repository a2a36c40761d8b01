import cv2
import numpy as np
import pytest

from twinyard.core.errors import InputError
from twinyard.core.lens import Lens
from twinyard.core.lens_file import read_lens
from twinyard.core.pose import from_rotvec
from twinyard.perception.calibration.boards import CharucoBoard, Chessboard
from twinyard.perception.calibration.camera import calibrate_camera

CHARUCO = CharucoBoard(7, 6, 0.04, 0.03, "5x5_100")
PINHOLE = Lens(width=640, height=480, fx=520, fy=523, cx=311, cy=244, distortion=(-0.2, 0.05))
FISHEYE = Lens(**vars(PINHOLE) | {"fx": 270, "fy": 271, "model": "fisheye", "distortion": (-0.02,)})


def photograph(folder, lens, tilt_rad, distance_m, legacy=False):
    """OpenCV's own picture of the board, seen through our lens."""
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100)
    board = cv2.aruco.CharucoBoard((7, 6), 0.04, 0.03, markers)
    board.setLegacyPattern(legacy)
    picture = cv2.GaussianBlur(board.generateImage((560, 480)), (0, 0), 1.2)
    rays, rng = lens.rays(np.dstack(np.meshgrid(range(640), range(480)))), np.random.default_rng(1)
    for index in range(10):
        R = from_rotvec(rng.uniform(-1, 1, 3) * (tilt_rad, tilt_rad, 0.5))
        eye = -R.T @ np.r_[rng.uniform(-0.1, 0.1, 2), distance_m]
        towards = rays @ R
        reach = -eye[2] / towards[..., 2:].clip(min=1e-3)
        hits = (eye + reach * towards)[..., :2] * 2000 + (279.5, 239.5)
        seen = cv2.remap(picture, hits.astype("f"), None, cv2.INTER_LINEAR, borderValue=255)
        cv2.imwrite(str(folder / f"{index}.png"), seen)


@pytest.mark.parametrize(
    ("lens", "distance_m", "legacy"), [(PINHOLE, 0.4, True), (FISHEYE, 0.2, False)]
)
def test_a_known_lens_is_recovered_from_charuco_pictures(tmp_path, lens, distance_m, legacy):
    photograph(tmp_path, lens, 0.6, distance_m, legacy)
    found = calibrate_camera([tmp_path], CHARUCO, lens.model).lens
    assert (found.fx, found.fy) == pytest.approx((lens.fx, lens.fy), rel=0.007)
    assert (found.cx, found.cy) == pytest.approx((lens.cx, lens.cy), abs=3)


def test_boards_that_all_face_the_camera_are_refused(tmp_path):
    photograph(tmp_path, PINHOLE, 0.0, 0.4)
    with pytest.raises(InputError, match="do not determine the lens"):
        calibrate_camera([tmp_path], CHARUCO)


def test_real_chessboard_photographs_give_the_published_focal_length(shared_data):
    folder = shared_data / "calibration/chessboard"
    result = calibrate_camera([folder], Chessboard(9, 6, 0.025))
    published = read_lens(folder / "left_intrinsics.yml")
    assert (result.lens.fx, result.lens.fy) == pytest.approx([published.fx] * 2, rel=0.01)
    assert len(result.used) == 9 and result.rms_px < 0.3
    with pytest.raises(InputError, match="try 9x6"):
        calibrate_camera(sorted(folder.glob("*.jpg"))[:3], Chessboard(10, 7, 0.025))


def test_a_real_charuco_photograph_agrees_with_its_published_lens(shared_data):
    folder = shared_data / "calibration/charuco"
    grey = cv2.imread(str(folder / "choriginal.jpg"), cv2.IMREAD_GRAYSCALE)
    view = CharucoBoard(5, 7, 0.04, 0.02, "DICT_6X6_250").find(grey)
    lens = read_lens(folder / "tutorial_camera_charuco.yml")
    _, turn, shift = cv2.solvePnP(
        view.points_B, view.pixels, lens.matrix, np.array(lens.distortion)
    )
    seen = lens.project(view.points_B @ from_rotvec(turn.ravel()).T + shift.ravel())
    assert len(view.pixels) == 24 and abs(seen - view.pixels).max() < 1.5
