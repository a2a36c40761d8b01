import math

import numpy as np
import pytest

from twinyard.assets.payload.datasheet import MASS_KG, X_BC
from twinyard.controllers.ladrc import Ladrc
from twinyard.controllers.payload.cascade import cable_frame, decoupled_thrust
from twinyard.controllers.payload.target_tracker import TargetTracker
from twinyard.controllers.smoothing import Smoother
from twinyard.core.clock import to_ns
from twinyard.core.lens import Lens
from twinyard.core.messages import Detections, FlightState
from twinyard.core.pose import from_rpy, inverse, pose, transform
from twinyard.core.thrust import tilt_for, to_world


@pytest.mark.parametrize("seed", range(20))
def test_thrust_and_attitude_convert_as_rotation_matrices_do(seed):
    rng = np.random.default_rng(seed)
    (x, y), yaw, vector = rng.uniform(-0.4, 0.4, 2), rng.uniform(-3, 3), rng.normal(size=3)
    roll, pitch, size = tilt_for(complex(x, y), 1.1, yaw, math.radians(45))
    R = from_rpy(roll, pitch, yaw)
    np.testing.assert_allclose(size * R[:, 2], (x, y, 1.1), atol=1e-12)
    sideways, upward = to_world(complex(*vector[:2]), vector[2], roll, pitch, yaw)
    np.testing.assert_allclose((sideways.real, sideways.imag, upward), R @ vector, atol=1e-12)


def test_past_the_most_tilt_the_upward_thrust_is_kept():
    roll, pitch, size = tilt_for(5 + 5j, 1.0, 0.0, math.radians(25))
    assert size * math.cos(roll) * math.cos(pitch) == pytest.approx(1)
    assert size == pytest.approx(1 / math.cos(math.radians(25)))


@pytest.mark.parametrize("seed", range(10))
def test_the_decoupler_gives_the_tension_and_swing_acceleration_asked_for(seed):
    sigma, rate, nu = np.random.default_rng(seed).uniform(-0.6, 0.6, (3, 2))
    F = decoupled_thrust(sigma, rate, nu, 3.0, 0.3, 0.9)
    (rho, J), (a, _), (da, db) = cable_frame(sigma), sigma, rate
    dda = -J[:, 0] @ F / (MASS_KG * 0.9) - math.sin(a) * math.cos(a) * db**2
    ddb = -J[:, 1] @ F / (MASS_KG * 0.9 * math.cos(a) ** 2) + 2 * math.tan(a) * da * db
    T = 0.3 / (0.3 + MASS_KG) * (-rho @ F + MASS_KG * 0.9 * (da**2 + math.cos(a) ** 2 * db**2))
    np.testing.assert_allclose((dda, ddb, T), (*nu, 3.0), atol=1e-5)


@pytest.mark.parametrize("limit", [math.inf, 0.15])
def test_ladrc_that_knows_the_lag_rejects_a_load_and_does_not_overshoot(limit):
    def response(lag, load):
        ladrc, y, rate, path = Ladrc(0.0, 0.0, 0.0, 1.5, 0.9, 2.5, lag), 0.0, 0.0, []
        for _ in range(6000):
            u = min(max(ladrc.command(0.8), -limit), limit)
            ladrc.observe(y, u, 0.005)
            y, rate = y + 0.005 * rate, rate + 0.005 * (1.5 * (u - rate) + load)
            path.append(y)
        return np.array(path)

    assert response(1.5, 0.0).max() < 0.8 * 1.001
    assert response(0.0, 0.0).max() > 0.8 * 1.01
    assert response(1.5, -0.1)[-1] == pytest.approx(0.8, abs=1e-3)


def test_the_smoother_ends_a_step_on_time_with_consistent_derivatives():
    smoother = Smoother(1j, 3.0, 0.002, reach=1.0)
    path = np.array([smoother.step(0.8 + 1j).copy() for _ in range(1600)])
    assert path[1499:, 0] == pytest.approx(0.8 + 1j)
    assert (np.diff(path[:, 0].real) > -1e-12).all()
    for order in range(5):
        slope = np.gradient(path[:, order], 0.002)[1:1490]
        assert abs(slope - path[1:1490, order + 1]).max() < 1e-3 * abs(slope).max()


def test_a_far_setpoint_is_approached_no_faster_than_a_near_one():
    smoother = Smoother(0j, 3.0, 0.02, reach=1.0)
    path = np.array([smoother.step(10 + 0j).copy() for _ in range(1200)])
    assert abs(path[:, 1]).max() < 1.1
    assert path[-1, 0] == pytest.approx(10)


LENS = Lens(width=320, height=240, fx=230, fy=230, cx=159.5, cy=119.5)


def show(tracker, index, place, attitude=(0.1, -0.15, 2.0), half_px=42):
    now_ns, position = to_ns(index / 10), np.array([1.0, 2.0, 3.0])
    stamps = {"captured_ns": now_ns, "delivered_ns": now_ns}
    tracker.fly(
        FlightState(
            **stamps, position_m=position, velocity_m_s=np.zeros(3), attitude_rad=np.array(attitude)
        )
    )
    X_CW = inverse(pose(position, from_rpy(*attitude)) @ X_BC)
    boxes = [
        np.r_[at - half_px, at + half_px]
        for p in place
        for at in [LENS.project(transform(X_CW, (*p, 0)))]
    ]
    tracker.see(
        Detections(
            **stamps,
            image_px=(320, 240),
            boxes_px=np.reshape(boxes, (-1, 4)),
            scores=np.ones(len(boxes)),
        ),
        LENS,
    )


def test_pixels_become_a_ground_position_through_attitude_and_height():
    tracker = TargetTracker(0.8)
    for index in range(6):
        assert tracker.place is None
        show(tracker, index, [(1.3, 1.8)], attitude=(0.03 * index, -0.1, index))
    assert tracker.place == pytest.approx(1.3 + 1.8j)


def test_flickers_and_boxes_of_the_wrong_size_are_never_believed():
    flickering, small = TargetTracker(0.8), TargetTracker(0.8)
    for index in range(60):
        show(flickering, index, [(1.3, 1.8)] * (index % 8 < 3))
        show(small, index, [(1.3, 1.8)], half_px=10)
    assert flickering.place is None
    assert small.place is None
