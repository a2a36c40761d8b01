import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from twinyard.core import pose as P
from twinyard.core.clock import NS_PER_S, Ticker
from twinyard.core.randomness import stream


def rotations():
    awkward = [np.zeros(3), (1e-9, 0, 0), *(math.pi * np.eye(3)), (0, math.pi - 1e-7, 0)]
    return [*map(Rotation.from_rotvec, awkward), *Rotation.random(200, rng=1)]


def test_conversions_agree_with_scipy():
    for rotation in rotations():
        R = rotation.as_matrix()
        np.testing.assert_allclose(P.from_quaternion(3 * rotation.as_quat()), R, atol=1e-12)
        np.testing.assert_allclose(P.from_rotvec(rotation.as_rotvec()), R, atol=1e-12)
        assert abs(P.to_quaternion(R) @ rotation.as_quat()) == pytest.approx(1)
        np.testing.assert_allclose(Rotation.from_rotvec(P.to_rotvec(R)).as_matrix(), R, atol=1e-12)
    expected = Rotation.from_euler("xyz", (0.3, -0.8, 2.0)).as_matrix()
    np.testing.assert_allclose(P.from_rpy(0.3, -0.8, 2.0), expected, atol=1e-12)


def test_inverse_and_difference_undo_themselves():
    rng = np.random.default_rng(2)
    poses = [P.pose(rng.normal(size=3), rotation.as_matrix()) for rotation in rotations()]
    for A, B in zip(poses, reversed(poses), strict=True):
        np.testing.assert_allclose(A @ P.inverse(A), np.eye(4), atol=1e-12)
        np.testing.assert_allclose(P.displaced(A, P.difference(A, B)), B, atol=1e-12)


@pytest.mark.parametrize(("roll", "least"), [(59, 59), (61, -59), (179, 59), (-125, -5), (0, 0)])
def test_three_fold_symmetry_leaves_the_least_roll(roll, least):
    reference = P.placed((1, 2, 3), (10, 20, 30))
    nearest = P.nearest_symmetric(reference @ P.turn_z(math.radians(roll)), reference, 3)
    np.testing.assert_allclose(nearest, reference @ P.turn_z(math.radians(least)), atol=1e-12)


@pytest.mark.parametrize("physics_hz", [240, 333, 1000])
@pytest.mark.parametrize("rate_hz", [10, 12.5, 125, 240])
def test_a_ticker_keeps_its_rate_at_any_step(physics_hz, rate_hz):
    ticker = Ticker(rate_hz)
    fired = sum(ticker.fires(step * NS_PER_S // physics_hz) for step in range(8 * physics_hz))
    assert fired == 8 * rate_hz


def test_streams_depend_on_seed_and_name_alone():
    assert stream(1, "a").random() == stream(1, "a").random()
    assert len({stream(seed, name).random() for seed in (1, 2) for name in "ab"}) == 4
