"""On frames that OpenCV draws, through a lens with no distortion."""

import cv2
import numpy as np
import pytest

from twinyard.assets.homing.pictures import painting, shuffled
from twinyard.core.errors import InputError
from twinyard.core.images import read_image
from twinyard.core.lens import Lens
from twinyard.core.messages import Frame
from twinyard.core.taught_map import Landmark, RouteMap
from twinyard.perception.landmarks.messages import Expectation
from twinyard.perception.landmarks.stage import LandmarkStage
from twinyard.perception.landmarks.view import Rectifier

LENS = Lens(width=320, height=180, fx=285, fy=285, cx=159.5, cy=89.5)
TAUGHT = np.array([(80, 35), (240, 35), (240, 145), (80, 145)], float)
ASKEW = np.array([(30, 50), (120, 42), (122, 118), (32, 110)], float)
PICTURES = {name: painting(np.random.default_rng(seed)) for seed, name in enumerate("abc")}
TWIN = shuffled(PICTURES["a"], np.random.default_rng(0))


def frame(picture, corners, light=1.0, wall=None):
    image = (
        np.full((720, 1280, 3), 170, np.uint8) if wall is None else cv2.resize(wall, (1280, 720))
    )
    if picture is not None:
        framed = cv2.copyMakeBorder(cv2.resize(picture, (288, 192)), *[8] * 4, cv2.BORDER_CONSTANT)
        own = np.array([(0, 0), (303, 0), (303, 207), (0, 207)], np.float32)
        H = cv2.getPerspectiveTransform(own, (4 * corners + 1.5).astype(np.float32))
        cv2.warpPerspective(framed, H, (1280, 720), image, borderMode=cv2.BORDER_TRANSPARENT)
    small = cv2.GaussianBlur(
        cv2.resize(image, (320, 180), interpolation=cv2.INTER_AREA), (0, 0), 0.6
    )
    lit = (
        (small + 14.0) * (0.6 * light) ** (1 / 2.4)
        - 14
        + np.random.default_rng(1).normal(0, 1.5, small.shape)
    )
    return Frame(captured_ns=0, delivered_ns=0, rgb=lit.clip(0, 255).astype(np.uint8))


def stage(verify, pictures=PICTURES, wall=None):
    outline = ((TAUGHT + 0.5) / (320, 180)).tolist()
    landmark = Landmark(height_m=1, outline=outline, corners_m=[(2, 0, 0)] * 4)
    route_map = RouteMap(version=1, landmarks=dict.fromkeys(pictures, landmark))
    images = {name: frame(picture, TAUGHT, wall=wall).rgb for name, picture in pictures.items()}
    return LandmarkStage(route_map, images, Rectifier(LENS), verify=verify, camera="", latency_ns=0)


def within_a_few_frames(recogniser, shown):
    return next((seen for _ in range(7) if (seen := recogniser.process(shown)).name), None)


@pytest.mark.parametrize("light", [0.5, 1.0, 1.5])
@pytest.mark.parametrize(("verify", "within_px"), [(True, 0.3), (False, 1.2)])
def test_a_landmark_is_named_and_located_from_aside(verify, within_px, light):
    recogniser = stage(verify)
    for name, picture in PICTURES.items():
        seen = recogniser.process(frame(picture, ASKEW, light))
        assert seen.name == name
        assert seen.corners_px == pytest.approx(ASKEW, abs=within_px)


@pytest.mark.parametrize("verify", [True, False])
def test_a_blank_wall_the_dark_and_a_stranger_are_unknown(verify):
    stranger = painting(np.random.default_rng(9))
    for shown in (frame(None, None), frame(PICTURES["a"], TAUGHT, 0.0), frame(stranger, TAUGHT)):
        assert within_a_few_frames(stage(verify), shown) is None


def test_a_shuffled_landmark_fools_histograms_and_not_verification():
    assert stage(False).process(frame(TWIN, TAUGHT)).name == "a"
    recogniser = stage(True)
    assert within_a_few_frames(recogniser, frame(TWIN, TAUGHT)) is None
    recogniser.hear({}, Expectation(name="a", ideal=(TAUGHT - (159.5, 89.5)) / 285))
    assert within_a_few_frames(recogniser, frame(TWIN, TAUGHT)) is None


def test_a_landmark_that_the_frame_cuts_is_followed_from_a_rough_guess():
    recogniser, corners = stage(True), TAUGHT - (0, 60)
    recogniser.hear({}, Expectation(name="b", ideal=(corners + 15 - (159.5, 89.5)) / 285))
    assert recogniser.process(frame(PICTURES["b"], corners)).corners_px == pytest.approx(
        corners, abs=1
    )


def test_photographs_are_found_on_a_wall_with_a_texture_of_its_own(shared_data):
    photo = {
        n: read_image(shared_data / "backgrounds" / n)
        for n in ("coffee.png", "rocket.jpg", "gravel.png")
    }
    recogniser = stage(
        True, {"coffee": photo["coffee.png"], "rocket": photo["rocket.jpg"]}, photo["gravel.png"]
    )
    corners = 1.4 * ASKEW - (0, 20)
    seen = within_a_few_frames(
        recogniser, frame(photo["coffee.png"], corners, 0.6, photo["gravel.png"])
    )
    assert (seen.name, seen.corners_px) == ("coffee", pytest.approx(corners, abs=3))
    assert within_a_few_frames(recogniser, frame(None, None, wall=photo["gravel.png"])) is None


def test_frames_of_any_size_but_only_the_lenses_shape_are_taken():
    rgb = cv2.resize(frame(PICTURES["c"], ASKEW).rgb, (640, 360))
    seen = stage(True).process(Frame(captured_ns=0, delivered_ns=0, rgb=rgb))
    assert seen.corners_px == pytest.approx(2 * ASKEW + 0.5, abs=0.8)
    with pytest.raises(InputError, match="has not the shape of the calibrated lens"):
        stage(True).process(Frame(captured_ns=0, delivered_ns=0, rgb=rgb[:, :480]))
