"""The pose of a frame's features against keyframes. Frames: M map, B body, C camera."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import gtsam
import numpy as np

from ...core.arrays import Array, Pose
from ...core.pose import from_rotvec, inverse, pose
from .features import Descriptors, Features, positions_of
from .kernels import INLIER, SPREAD, Indices, add_normal_equations, match_anywhere, match_nearby

# A corner's errors repeat on each level and in each keyframe, so vision is trusted this much less.
_OVERCOUNTING = 8.0
_FEWEST_PAIRS = 12  # For RANSAC.


@dataclass(frozen=True, eq=False)
class Belief:
    """A pose, and the covariance of a twist in its own frame, rotation first."""

    X: Pose
    covariance: Array

    def moved(self, X_AB: Pose, noise: Array | float = 0.0) -> Self:
        """The belief in frame B, where this one is in A."""
        adjoint = gtsam.Pose3(inverse(X_AB)).AdjointMap()
        return type(self)(self.X @ X_AB, adjoint @ self.covariance @ adjoint.T + noise)

    def surprise(self, X: Pose) -> float:
        """The chi-squared of that pose."""
        twist = gtsam.Pose3.Logmap(gtsam.Pose3(inverse(self.X) @ X))
        return float(twist @ np.linalg.solve(self.covariance, twist))


def spreads(angle_rad: float, distance_m: float) -> Array:
    return np.diag(np.repeat((angle_rad**2, distance_m**2), 3))


@dataclass(frozen=True, eq=False)
class Keyframe:
    X_MK: Pose  # Of its camera.
    landmarks: Array  # As `Features.points`.
    descriptors: Descriptors


@dataclass(frozen=True, eq=False)
class Alignment:
    camera: Belief
    pairs: list[Indices]  # By keyframe: the (landmark, feature) that agree with the pose.
    shown: int  # How many landmarks should be in view.

    @cached_property
    def inliers(self) -> Indices:
        """The features that agree with any keyframe."""
        return np.unique(np.concatenate(self.pairs)[:, 1])


def align(features: Features, keyframes: Sequence[Keyframe], prior: Belief) -> Alignment:
    """The likeliest camera pose. Matches are sought where the prior allows, then more narrowly."""
    belief, prior_information = prior, np.linalg.inv(prior.covariance)
    X_MP, X_MC = gtsam.Pose3(prior.X), gtsam.Pose3(prior.X)
    # The tolerance shrinks step by step, so that a poor start is not taken for an outlier.
    for tolerances in ((3000.0, 300.0, 60.0, 20.0), (20.0, INLIER, INLIER)):
        X_CM = inverse(belief.X)
        matches = [
            match_nearby(
                *(each.landmarks, each.descriptors, features.points, features.descriptors),
                *(X_CM @ each.X_MK, belief.covariance, features.field),
            )
            for each in keyframes
        ]
        for tolerance in tolerances:
            system, X_CM = np.zeros((6, 7)), X_MC.inverse().matrix()
            squares = [
                add_normal_equations(
                    each.landmarks, features.points, pairs, X_CM @ each.X_MK, tolerance, system
                )
                for each, (pairs, _) in zip(keyframes, matches, strict=True)
            ]
            system /= _OVERCOUNTING
            covariance = np.linalg.inv(system[:, :6] + prior_information)
            pull = system[:, 6] + prior_information @ X_MC.localCoordinates(X_MP)
            X_MC = X_MC.retract(covariance @ pull)
        belief = Belief(_rigid(X_MC.matrix()), covariance)
    agreed = [pairs[each < INLIER] for (pairs, _), each in zip(matches, squares, strict=True)]
    return Alignment(belief, agreed, sum(shown for _, shown in matches))


def recognise(features: Features, keyframe: Keyframe) -> Alignment | None:
    """The camera's pose with no prior: matches by looks, RANSAC, and then `align`."""
    pairs = match_anywhere(keyframe.descriptors, features.descriptors)
    if len(pairs) < _FEWEST_PAIRS:
        return None
    seen = features.points[pairs[:, 1]]
    found, turn, shift, agreed = cv2.solvePnPRansac(
        positions_of(keyframe.landmarks[pairs[:, 0]]),
        np.ascontiguousarray(seen[:, :2]),
        np.eye(3),
        None,
        iterationsCount=100,
        reprojectionError=6 * float(np.median(seen[:, SPREAD])),
        flags=cv2.SOLVEPNP_AP3P,
    )
    if not found or len(agreed) < _FEWEST_PAIRS or not np.isfinite((turn, shift)).all():
        return None
    X_MC = keyframe.X_MK @ inverse(pose(shift.ravel(), from_rotvec(turn.ravel())))
    # PnP ignores measured depth, and on a far wall it mistakes a sidestep for a turn.
    pairs, estimate = pairs[agreed.ravel().astype(int)], gtsam.Pose3(X_MC)
    loose = np.linalg.inv(spreads(0.3, 1.0))
    for tolerance in (3000.0, 300.0, 60.0, 20.0):
        system, X_CK = np.zeros((6, 7)), estimate.inverse().matrix() @ keyframe.X_MK
        add_normal_equations(keyframe.landmarks, features.points, pairs, X_CK, tolerance, system)
        covariance = np.linalg.inv(system[:, :6] + loose)
        estimate = estimate.retract(covariance @ system[:, 6])
    return align(features, [keyframe], Belief(estimate.matrix(), 100 * covariance))


def _rigid(X: Pose) -> Pose:
    """One Newton step towards a true rotation: poses feed back on themselves for hours."""
    R = X[:3, :3]
    return pose(X[:3, 3], 1.5 * R - 0.5 * R @ R.T @ R)
