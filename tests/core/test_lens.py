import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from twinyard.core.errors import InputError
from twinyard.core.lens import Lens

PLAIN = Lens(width=640, height=480, fx=480, fy=500, cx=310.2, cy=251.7)
AR_DRONE = Lens(
    width=640,
    height=360,
    fx=569.88,
    fy=568.01,
    cx=331.40,
    cy=135.88,
    distortion=(-0.5266, 0.2744, 0.0211, -0.0064),
)
FISHEYE = replace(PLAIN, fx=225, fy=230, distortion=(0.02, -0.01, 0.002, -3e-4), model="fisheye")
LENSES = [
    PLAIN,
    replace(PLAIN, distortion=(-0.1,)),
    replace(PLAIN, distortion=(0.1,)),
    replace(PLAIN, distortion=(-0.2, 0.05, 0.003, -0.002, 0.01)),
    AR_DRONE,
    FISHEYE,
    replace(FISHEYE, distortion=()),
]
ZERO = np.zeros(3)


def every_eighth_pixel(lens):
    u, v = np.linspace(0, lens.width - 1, 81), np.linspace(0, lens.height - 1, 61)
    return np.stack(np.meshgrid(u, v), axis=-1)


@pytest.mark.parametrize("lens", LENSES)
def test_projection_matches_opencv(lens):
    points = np.random.default_rng(0).uniform((-0.7, -0.5, 1), (0.7, 0.5, 3), (200, 1, 3))
    points[0] = 0, 0, 2
    k = np.pad(lens.distortion, (0, 5))
    if lens.model == "fisheye":
        expected = cv2.fisheye.projectPoints(points, ZERO, ZERO, lens.matrix, k[:4])[0]
    else:
        expected = cv2.projectPoints(points, ZERO, ZERO, lens.matrix, k[:5])[0]
    np.testing.assert_allclose(lens.project(points), expected, atol=1e-9)


@pytest.mark.parametrize("lens", LENSES)
def test_rays_are_unit_and_project_back(lens):
    pixels = every_eighth_pixel(lens)
    rays = lens.rays(pixels)
    np.testing.assert_allclose(np.linalg.norm(rays, axis=-1), 1, atol=1e-12)
    np.testing.assert_allclose(lens.project(2.5 * rays), pixels, atol=1e-7)
    np.testing.assert_allclose(lens.rays((lens.cx, lens.cy)), (0, 0, 1), atol=1e-12)


def test_a_fisheye_sees_behind_itself():
    f = 400 / math.radians(100)
    lens = Lens(width=640, height=480, fx=f, fy=f, cx=319.5, cy=239.5, model="fisheye")
    assert lens.rays((639.5, 479.5))[2] == pytest.approx(math.cos(math.radians(100)))


def test_points_with_no_image_are_nan():
    assert np.isnan(PLAIN.project([(0.1, 0.1, -1), (1, 0, 0), (0, 0, 0)])).all()
    # The polynomial would put this point, 72 degrees off the axis, near the image's centre.
    assert np.isnan(replace(PLAIN, distortion=(-0.1,)).project((3.1, 0, 1))).all()


def test_the_assumed_lens():
    expected = [[640, 0, 239.5], [0, 640, 319.5], [0, 0, 1]]
    assert Lens.assumed(480, 640).matrix.tolist() == expected
    assert len({Lens.assumed(480, 640), Lens.assumed(480, 640), PLAIN}) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"distortion": (-0.3,)}, "k1 = -0.3.*folds over"),
        ({"distortion": (-0.9, 0.35)}, "folds over"),  # Folds, then unfolds before the corner.
        ({"distortion": (0, 0, 0.3)}, "folds over"),
        ({"fx": 100, "fy": 100, "model": "fisheye"}, "folds over"),
        ({"distortion": (0,) * 5, "model": "fisheye"}, "k1, k2, k3, k4"),
        ({"fx": 0}, "positive"),
        ({"cx": math.nan}, "finite"),
        ({"model": "wide"}, "pinhole or fisheye"),
    ],
)
def test_impossible_lenses_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        replace(PLAIN, **change)


def test_any_accepted_lens_has_a_ray_for_every_pixel():
    rng, accepted = np.random.default_rng(1), 0
    for _ in range(60):
        try:
            lens = replace(PLAIN, distortion=rng.normal(0, (0.3, 0.2, 0.02, 0.02, 0.1)))
        except InputError:
            continue
        accepted += 1
        pixels = every_eighth_pixel(lens)
        np.testing.assert_allclose(lens.project(lens.rays(pixels)), pixels, atol=1e-6)
    assert accepted >= 20
