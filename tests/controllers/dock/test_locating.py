import math

import cv2
import numpy as np
import pytest

from twinyard.assets.dock import datasheet as sheet
from twinyard.controllers.dock import camera_model, steering
from twinyard.controllers.dock.homography import HomographyLocator, homography
from twinyard.controllers.dock.joint_filter import JointFilter
from twinyard.controllers.odometry_history import OdometryHistory
from twinyard.core.level_pose import LevelPose, wrapped
from twinyard.core.messages import Odometry
from twinyard.core.pose import inverse, transform
from twinyard.perception.dock.view import DockView


def opencv_pixels(p_B, neck_deg, field_deg, k1=0.0):
    """Keypoints through the drawn head and OpenCV's own fisheye, from the image's middle."""
    p_C = transform(inverse(sheet.head_pose(math.radians(neck_deg)) @ sheet.X_HC), p_B)
    f = sheet.focal_px(field_deg, 640, k1)
    lens = np.diag([f, f, 1.0]), np.array([k1, 0, 0, 0])
    pixels = cv2.fisheye.projectPoints(p_C[None], np.zeros(3), np.zeros(3), *lens)[0][0]
    return np.column_stack([pixels, np.full(len(pixels), 0.15)])


def view_from(X_DB, *camera, rng=None):
    at = (sheet.DOCK_POINTS[:, 0] + 1j * sheet.DOCK_POINTS[:, 1] - X_DB.xy) / X_DB.facing
    dock_B = np.column_stack([at.real, at.imag, sheet.DOCK_POINTS[:, 2]])
    base, dock = (
        opencv_pixels(p_B, *camera) + np.array([319.5, 239.5, 0])
        for p_B in (sheet.BASE_POINTS, dock_B)
    )
    if rng:
        base, dock = (p + rng.normal(0, (0.15, 0.15, 0), (4, 3)) for p in (base, dock))
    return DockView(
        captured_ns=0,
        delivered_ns=0,
        image_px=(640, 480),
        base_px=base,
        other_bases_px=np.zeros((0, 4, 3)),
        docks_px=dock[None],
        dock_scores=np.array([0.8]),
    )


def odometry(time_s=0.0, position=(0, 0), yaw=0.0, speed=0.0, turn=0.0):
    return Odometry(
        captured_ns=round(time_s * 1e9),
        delivered_ns=0,
        position_m=np.array(position, float),
        yaw_rad=yaw,
        velocity_m_s=np.array([speed, 0.0]),
        turn_rad_s=turn,
    )


def test_the_camera_model_agrees_with_opencv_and_inverts():
    rng = np.random.default_rng(0)
    for neck, field, k1 in rng.uniform((-10, 120, -0.03), (10, 160, 0.02), (20, 3)):
        camera = np.zeros(camera_model.COUNT)
        camera[camera_model.NECK], camera[camera_model.K1] = math.radians(neck), k1
        camera[camera_model.LOG_FOCAL] = math.log(sheet.focal_px(field, 640, k1))
        p_B = rng.uniform((-0.4, -0.8, sheet.DECK_M), (1, 0.8, sheet.DECK_M), (6, 3))
        pixels = camera_model.project(camera[None], p_B)[0]
        assert pixels == pytest.approx(opencv_pixels(p_B, neck, field, k1)[:, :2], abs=1e-6)
        assert camera_model.on_deck(camera, pixels) == pytest.approx(p_B[:, :2], abs=0.005)
        assert camera_model.field_deg(camera) == pytest.approx(field, abs=0.05)


def test_the_base_alone_gives_the_tilt_and_the_lens():
    for neck in (-10, 0, 10):
        for field in (120, 140, 160):
            mean = camera_model.calibrated(opencv_pixels(sheet.BASE_POINTS, neck, field)).mean
            assert math.degrees(mean[camera_model.NECK]) == pytest.approx(neck, abs=0.5)
            assert camera_model.field_deg(mean) == pytest.approx(field, abs=2)


def test_a_corner_that_a_shadow_pulls_aside_still_calibrates():
    for corner in range(4):
        base = opencv_pixels(sheet.BASE_POINTS, 0, 140)
        base[corner, :2] += 1.5, 2.0
        assert abs(math.degrees(camera_model.calibrated(base).mean[camera_model.NECK])) < 2


def test_implausible_calibrations_are_rejected():
    good = opencv_pixels(sheet.BASE_POINTS, 0, 140)
    one_off = good.copy()
    one_off[2, 0] += 6
    for base in (
        one_off,
        good[[1, 0, 3, 2]],
        good[::-1],
        good + np.array([70, 0, 0]),
        np.zeros((4, 3)),
        np.full((4, 3), np.nan),
        opencv_pixels(sheet.BASE_POINTS, -30, 140),
        opencv_pixels(sheet.BASE_POINTS, 0, 80),
    ):
        assert camera_model.calibrated(base) is None


def test_the_homography_is_opencvs():
    rng = np.random.default_rng(1)
    for _ in range(20):
        pixels = opencv_pixels(sheet.BASE_POINTS, rng.uniform(-10, 10), 140)[:, :2].astype("f4")
        xy = sheet.BASE_POINTS[:, :2].astype("f4")
        ours = homography(pixels.astype(float), xy.astype(float))
        assert ours / ours[2, 2] == pytest.approx(cv2.getPerspectiveTransform(pixels, xy), abs=1e-6)


def test_a_homography_is_right_by_the_base_and_short_far_from_it():
    misses = []
    for X_DB in (LevelPose(-0.06 + 0j), LevelPose(-1.2 + 0j)):
        view = view_from(X_DB, 0, 140)
        locator = HomographyLocator(view.centred(view.base_px), 0.0)
        assert locator.see(view, LevelPose(), odometry())
        misses.append(locator.locate(LevelPose()).xy.real - X_DB.xy.real)
    assert abs(misses[0]) < 0.01 and misses[1] > 0.2


def test_the_filter_learns_the_wheels_and_follows_a_dock_that_is_moved():
    rng, camera = np.random.default_rng(2), (7, 160, -0.02)
    X_DB, X_OB = LevelPose(-1.8 + 0.3j, 0, -0.25), LevelPose(3 - 2j, 0, 3.1)
    first = view_from(X_DB, *camera, rng=rng)
    locator = JointFilter(camera_model.calibrated(first.centred(first.base_px)))
    step, true_step = LevelPose(0.04 + 0j), LevelPose(0.0408 + 0j, 0, 0.004)
    for _ in range(30):
        assert locator.see(view_from(X_DB, *camera, rng=rng), X_OB, odometry(speed=0.2))
        X_DB, X_OB = X_DB @ true_step, X_OB @ step
    for _ in range(8):  # Blind, where raw odometry would be out by 2 degrees.
        X_DB, X_OB = X_DB @ true_step, X_OB @ step
    assert locator.locate(X_OB).distance(X_DB) < 0.008
    assert math.degrees(locator.locate(X_OB).angle(X_DB)) < 0.6
    X_DB = LevelPose(0.08j) @ X_DB
    assert locator.see(view_from(X_DB, *camera, rng=rng), X_OB, odometry())
    assert locator.locate(X_OB).distance(X_DB) < 0.008


def test_the_filter_refuses_a_dock_of_the_wrong_shape():
    view = view_from(LevelPose(-0.8 + 0j), 0, 140)
    locator = JointFilter(camera_model.calibrated(view.centred(view.base_px)))
    view.docks_px[0, 2:, 1] -= 8
    assert not locator.see(view, LevelPose(), odometry())
    assert locator.locate(LevelPose()) is None


def test_the_field_brings_every_start_in_the_funnel_onto_the_pins():
    rng, pace = np.random.default_rng(3), steering.Pace(0.4, 1.0, 0.04)
    for gap, side, turn in rng.uniform((0.3, -1, -0.15), (1.9, 1, 0.15), (25, 3)):
        X_DB = LevelPose(complex(-gap - sheet.NOSE_M, side * min(0.5 * gap**2, 0.2 * gap)))
        assert steering.in_funnel(X_DB)
        X_DB = X_DB._replace(yaw=steering.field_heading(X_DB) + turn)
        while steering.gap_m(X_DB) > 0:
            speed, rate = steering.follow_field(X_DB, pace, 1.0)
            X_DB = X_DB @ LevelPose(complex(speed / 20), 0, rate / 20)
        assert abs(X_DB.xy.imag) < 0.003 and abs(math.degrees(X_DB.yaw)) < 0.5


def test_odometry_is_interpolated_across_the_wrap_and_carried_on_only_briefly():
    history = OdometryHistory()
    history.add(odometry(1, (0, 0), 3.1))
    history.add(odometry(2, (1, 0), -3.1, speed=1))
    history.add(odometry(1.5, (9, 9), 0))  # Out of order.
    midway = history.at(1_500_000_000)
    assert (midway.xy, abs(wrapped(midway.yaw))) == pytest.approx((0.5, math.pi))
    assert history.at(0).xy == 0
    assert abs(history.at(2_100_000_000).xy - 1) == pytest.approx(0.1)
    assert abs(history.at(60 * 10**9).xy - 1) == pytest.approx(0.25)
