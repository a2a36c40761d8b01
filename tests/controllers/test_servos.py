import math
from dataclasses import replace

import numpy as np
import pytest

from twinyard.assets.refuel.adapter import adapter_part
from twinyard.controllers.paper_servo import PaperServo, centroid_and_area
from twinyard.controllers.pose_servo import PoseServo
from twinyard.controllers.servo_settings import PaperServoSettings, PoseServoSettings
from twinyard.core.clock import to_ns
from twinyard.core.messages import Sighting
from twinyard.core.pose import displaced, placed, pose, to_rotvec, transform
from twinyard.core.taught_view import TaughtView

VIEW = TaughtView(
    camera="camera",
    image=np.zeros((480, 640, 3), np.uint8),
    X_WT=np.eye(4),
    X_TP=pose((0, 0, 0.25)),
    X_TC_drawn=np.eye(4),
)


def sighting(X_CP, at_s=0.0):
    def pixels(X):
        return VIEW.assumed_lens.project(transform(X, adapter_part().keypoints))

    return Sighting(
        captured_ns=to_ns(at_s),
        delivered_ns=to_ns(at_s),
        found=True,
        goal_px=pixels(VIEW.X_TP),
        points_px=pixels(X_CP),
        X_TP=X_CP,
        precise=True,
    )


def test_centroid_and_area_of_a_triangle():
    center, area = centroid_and_area(np.array([(1.0, 1), (1, 4), (7, 1)]))
    np.testing.assert_allclose([*center, area], [3, 2, 9])


def test_the_papers_error_is_the_true_offset_of_a_square_on_target():
    servo = PaperServo(VIEW, PaperServoSettings())
    assert servo.see(sighting(placed((0.03, -0.02, 0.4), (0, 0, 20))), np.eye(4))
    np.testing.assert_allclose(servo.error, [0.03, -0.02, 0.15, 0, 0, math.radians(20)], atol=2e-3)


@pytest.mark.parametrize(
    "kind", [(PaperServo, PaperServoSettings()), (PoseServo, PoseServoSettings())]
)
def test_one_lucky_frame_does_not_end_a_servo(kind):
    servo = kind[0](VIEW, kind[1])
    for index in range(20):
        servo.see(sighting(pose((0.004 * (index % 3), 0, 0.25)), index / 10), np.eye(4))
        assert servo.converged(np.eye(4), to_ns(index / 10)) is None
    for index in range(20, 26):
        servo.see(sighting(VIEW.X_TP, index / 10), np.eye(4))
    assert servo.converged(np.eye(4), to_ns(2.5)) is not None


@pytest.mark.parametrize("speed", [0.0, 0.001])
def test_a_settling_part_is_given_its_velocity_and_a_still_one_none(speed):
    servo, rng = PoseServo(VIEW, PoseServoSettings()), np.random.default_rng(0)
    for index in range(12):
        X_WT = pose((0, 0, -speed * index / 10))
        servo.see(sighting(displaced(VIEW.X_TP, rng.normal(0, 1e-5, 6)), index / 10), X_WT)
    np.testing.assert_allclose(
        servo.converged(X_WT, to_ns(1.1)).drift, (0, 0, -speed), atol=speed / 20
    )


def test_a_tilt_that_flips_between_frames_does_not_flip_the_goal():
    class Motion:
        def to_pose(self, X_WT, *_, **__):
            tilts_deg.append(math.degrees(to_rotvec(X_WT[:3, :3])[0]))

    servo, tilts_deg = PoseServo(VIEW, PoseServoSettings()), []
    for index in range(30):  # Keypoints alone cannot tell a tilt from its mirror image.
        mirrored = sighting(placed((0, 0, 0.4), (10 * (-1) ** index, 0, 0)), index / 10)
        servo.see(replace(mirrored, precise=False), np.eye(4))
        servo.drive(Motion(), mirrored.captured_ns)
    assert np.abs(tilts_deg).max() < 1.5
