"""SLAM as perception stages. Frames: M map, B base, C camera."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import cv2
import gtsam
import numpy as np

from ...core.arrays import Array, Pose
from ...core.clock import NS_PER_S, to_ns
from ...core.joint_history import JointHistory
from ...core.lens import Lens
from ...core.level_matrix import lifted, on_floor
from ...core.messages import Frame, Inbox, JointState, Request
from ...core.navigation_messages import Localisation
from ...core.pose import inverse, transform
from ..depth import depth_of
from .alignment import Belief, spreads
from .dead_reckoning import DeadReckoning
from .features import FeatureFinder, Features
from .kernels import Indices
from .pose_graph import BOUNCE_M, TILT_RAD
from .rgbd_slam import RgbdSlam

LATENCY_NS = to_ns(0.02)
_SAME_VIEW = 3  # The most that any patch of the picture may change, in grey levels.
_SWERVE_RAD_S2, _SURGE_M_S2 = 0.7, 0.7  # The spread of accelerations that nothing measures.
_LONGEST_GUESS_S = 0.5
_LOOK_EVERY_M, _LOOK_EVERY_RAD = 0.25, 0.2  # Wheels and gyro need no help over less.
_WEAK_VIEW = 40  # With fewer inliers, the arm's camera is asked too.
_STALE_NS = to_ns(0.25)
_BLUR_NS, _STEADY_RAD = to_ns(0.04), 0.025  # A faster arm blurs, and magnifies errors of timing.
_ON_FLOOR = np.ix_((2, 3, 4), (2, 3, 4))  # Yaw, x and y in a twist's covariance.


class VisualSlamStage:
    """One RGB-D camera and nothing else. It is lost on a blank view."""

    latency_ns = LATENCY_NS

    def __init__(self, camera: str, lens: Lens, X_BC: Pose) -> None:
        self.camera, self.slam = camera, RgbdSlam(odometry=False)
        self._finder, self._lens, self._X_BC = FeatureFinder(lens), lens, X_BC
        self._twist = np.zeros(6)  # Per second.
        self._last_ns = 0
        self._thumbnail: cv2.typing.MatLike | None = None
        self._points_px = np.empty((0, 2))

    def process(self, frame: Frame) -> Localisation:
        seconds = min(max((frame.captured_ns - self._last_ns) / NS_PER_S, 1e-3), _LONGEST_GUESS_S)
        self._last_ns = frame.captured_ns
        if self._has_changed(frame):
            self._track(self._finder.find(frame), seconds)
        else:
            self._twist = np.zeros(6)
        return _report(frame, self.slam, "lost" if self.slam.lost else "tracking", self._points_px)

    def _has_changed(self, frame: Frame) -> bool:
        """Since the last frame that was tracked, so that creeping adds up."""
        depth_of(frame, self._lens)
        small = cv2.resize(frame.rgb[..., 1], None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        last = self._thumbnail
        if last is not None and cv2.norm(small, last, cv2.NORM_INF) <= _SAME_VIEW:
            return False
        self._thumbnail = small
        return True

    def _track(self, features: Features, seconds: float) -> None:
        slam, before, was_lost = self.slam, self.slam.body, self.slam.lost
        noise = spreads(_SWERVE_RAD_S2 * seconds**2 + 0.005, _SURGE_M_S2 * seconds**2 + 0.005)
        loops = slam.loops
        slam.move(gtsam.Pose3.Expmap(self._twist * seconds).matrix(), noise)
        self._points_px = features.pixels[slam.see(features, self._X_BC)]
        if slam.lost:
            slam.body = before
        if slam.lost or was_lost:
            self._twist = np.zeros(6)
        elif slam.loops == loops:  # A loop's correction is no motion.
            self._twist = gtsam.Pose3.Logmap(gtsam.Pose3(inverse(before.X) @ slam.body.X)) / seconds


@dataclass(frozen=True)
class ArmCamera:
    """An RGB-D camera that an arm carries."""

    camera: str
    lens: Lens
    arm: str
    X_BC: Callable[[Array], Pose]  # From the joint angles.
    reach_m: float = 0.9  # Whatever is this near to it may be the arm itself, or its load.


class FusedSlamStage:
    """Wheels, a gyro and a camera on a level floor, with an arm's camera where that sees little."""

    latency_ns = LATENCY_NS

    def __init__(
        self,
        camera: str,
        lens: Lens,
        X_BC: Pose,
        *,
        base: str = "base",
        imu: str = "imu",
        wrist: ArmCamera | None = None,
    ) -> None:
        self.camera, self.slam, self.reckoning = camera, RgbdSlam(odometry=True), DeadReckoning()
        self.listens_to = (base, imu, *((wrist.arm, wrist.camera) if wrist else ()))
        self._finder, self._X_BC, self._wrist = FeatureFinder(lens, fixed_only=True), X_BC, wrist
        self._wrist_finder = FeatureFinder(wrist.lens if wrist else lens, fixed_only=True)
        self._wrist_frame: Frame | None = None
        self._joints = JointHistory()
        self._unseen = math.inf  # The motion since the last look, where 1 calls for another.
        self._points_px = np.empty((0, 2))
        self._tracking = False

    def hear(self, readings: Inbox, request: Request | None) -> None:
        for device in self.listens_to[:2]:
            self.reckoning.hear(readings.get(device, ()))
        for device in self.listens_to[2:]:
            for reading in readings.get(device, ()):
                if isinstance(reading, JointState):
                    self._joints.add(reading)
                elif isinstance(reading, Frame):
                    self._wrist_frame = reading

    def process(self, frame: Frame) -> Localisation:
        step, spread, swing = self.reckoning.advance(frame.captured_ns)
        self.slam.move(lifted(step), np.diag((0, 0, swing, spread, spread, 0)))
        self._unseen += abs(step.xy) / _LOOK_EVERY_M + abs(step.yaw) / _LOOK_EVERY_RAD
        if self._unseen >= 1:
            self._unseen = 0.0
            self._look(frame)
        status: Literal["tracking", "coasting"] = "tracking" if self._tracking else "coasting"
        return _report(frame, self.slam, status, self._points_px)

    def _look(self, frame: Frame) -> None:
        features = self._without_load(self._finder.find(frame), self._X_BC, frame)
        self._points_px = features.pixels[self._see(features, self._X_BC, self.camera)]
        self._tracking = len(self._points_px) > 0
        wrist, other = self._wrist, self._wrist_frame
        if len(self._points_px) >= _WEAK_VIEW or wrist is None or other is None:
            return
        self._wrist_frame, then_ns, joints = None, other.captured_ns, self._joints
        if not joints or abs(then_ns - frame.captured_ns) > _STALE_NS:
            return
        swing = joints.at(then_ns + _BLUR_NS) - joints.at(then_ns - _BLUR_NS)
        if np.abs(swing).max() <= _STEADY_RAD:
            X_BC = wrist.X_BC(joints.at(then_ns))
            features = self._without_load(self._wrist_finder.find(other), X_BC, other)
            then = lifted(self.reckoning.between(frame.captured_ns, then_ns))
            self._tracking |= len(self._see(features, then @ X_BC, wrist.camera)) > 0

    def _see(self, features: Features, X_BC: Pose, camera: str) -> Indices:
        """Tilt and height come afresh from each view: the base rocks, but it keeps to the floor."""
        body = self.slam.body
        covariance = np.diag((TILT_RAD**2, TILT_RAD**2, 0, 0, 0, BOUNCE_M**2))
        covariance[_ON_FLOOR] = body.covariance[_ON_FLOOR]
        self.slam.body = Belief(lifted(on_floor(body.X)), covariance)
        return self.slam.see(features, X_BC, camera)

    def _without_load(self, features: Features, X_BC: Pose, frame: Frame) -> Features:
        if self._wrist is None or not self._joints:
            return features
        wrist_B = self._wrist.X_BC(self._joints.at(frame.captured_ns))[:3, 3]
        offsets = transform(X_BC, features.positions()) - wrist_B
        return features.only(np.linalg.norm(offsets, axis=1) > self._wrist.reach_m)


def _report(
    frame: Frame, slam: RgbdSlam, status: Literal["tracking", "coasting", "lost"], points_px: Array
) -> Localisation:
    where = on_floor(slam.body.X)
    return Localisation(
        captured_ns=frame.captured_ns,
        delivered_ns=frame.delivered_ns,
        status=status,
        position_m=np.array((where.xy.real, where.xy.imag)),
        yaw_rad=where.yaw,
        points_px=np.rint(points_px).astype(np.int16),
        keyframes=len(slam.map),
        loops=slam.loops,
        relocalisations=slam.relocalisations,
    )
