import math

import numpy as np
import pytest

from twinyard.assets.refuel.adapter import adapter_part
from twinyard.assets.refuel.nozzle import nozzle_part
from twinyard.core.lens import Lens
from twinyard.core.pose import from_rotvec, placed, pose, separation, transform
from twinyard.perception.pnp import epnp_rotation, placed_for, planar_poses, robust_planar_poses

LENS = Lens.assumed(640, 480)
POINTS = adapter_part().keypoints


@pytest.mark.parametrize("noise_px", [0, 0.1])
@pytest.mark.parametrize("tilt", [0, 0.01, 2, 10, 25, 45, 60])
def test_a_flat_target_is_solved_at_every_tilt_even_square_on(tilt, noise_px):
    X_CP = placed((0, 0, 0.25), (tilt, 0, 0))
    rng = np.random.default_rng(0)
    for _ in range(10):
        pixels = LENS.project(transform(X_CP, POINTS)) + rng.normal(0, noise_px, (6, 2))
        distance, angle = min(separation(X, X_CP) for X in planar_poses(POINTS, pixels, LENS))
        assert distance < 1e-6 + 0.006 * noise_px
        assert math.degrees(angle) < 1e-3 + 30 * noise_px


def test_points_that_no_pose_explains_give_none():
    scrambled = LENS.project(transform(pose((0, 0, 0.25)), POINTS))[[0, 3, 1, 5, 2, 4]]
    assert planar_poses(POINTS, scrambled, LENS) == []
    assert planar_poses(POINTS, np.full((6, 2), 100.0), LENS) == []


def test_epnp_recovers_the_rotation():
    X_CP = placed((0.02, -0.01, 0.3), (8, -5, 40))
    rotation = epnp_rotation(POINTS, LENS.project(transform(X_CP, POINTS)), LENS)
    assert math.degrees(separation(pose(rotation=rotation), X_CP)[1]) < 0.05


@pytest.mark.parametrize("seed", range(30))
def test_epnp_gets_the_sign_of_a_tilt_right(seed):
    rng = np.random.default_rng(seed)
    X_CP = placed((*rng.uniform(-0.03, 0.03, 2), 0.25), rng.uniform(-15, 15, 3))
    pixels = LENS.project(transform(X_CP, POINTS)) + rng.normal(0, 0.05, (6, 2))
    rotation = epnp_rotation(POINTS + np.array([0, 0, 0.25]), pixels, LENS)
    assert math.degrees(separation(pose(rotation=rotation), X_CP)[1]) < 1.5


def test_two_false_corners_side_by_side_leave_the_true_pose_on_offer():
    points, X_CP = nozzle_part().keypoints, placed((0.01, 0, 0.25), (2, -1, 5))
    pixels = LENS.project(transform(X_CP, points))
    pixels[1:3] += [(20, -20), (-20, -20)]
    poses = robust_planar_poses(points, pixels, np.ones(8, bool), LENS)
    assert min(max(separation(X, X_CP)) for X in poses) < 1e-4


def test_a_known_rotation_is_placed_despite_one_false_corner():
    lens, X_CP = Lens.assumed(640, 480), pose((0.004, -0.002, 0.2), from_rotvec((0.02, 0.01, 0.3)))
    points = np.array(
        [(x * r, y * r, 0.015) for r in (0.03, 0.04) for x in (-1, 1) for y in (-1, 1)]
    )
    pixels = lens.project(transform(X_CP, points))
    pixels[1] += 3
    assert placed_for(X_CP[:3, :3], points, pixels, lens) == pytest.approx(X_CP, abs=1e-4)
