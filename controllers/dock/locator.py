"""What the mission needs of each method: where the robot is, in the dock's frame."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from ...assets.dock.datasheet import DOCK_POINTS
from ...core.arrays import Array
from ...core.level_pose import LevelPose
from ...core.messages import Odometry
from ...perception.dock.view import DockView

_LEAST_SCORE, _LEAST_FIRST_SCORE = 0.25, 0.5
_MOST_FIRST_SPREAD_PX = 1.0
_MODEL = DOCK_POINTS[:, 0] + 1j * DOCK_POINTS[:, 1]


class Locator(Protocol):
    """O is odometry's frame, B the base's and D the dock's."""

    @property
    def doubt_m(self) -> float:
        """How much farther the pins may be than it believes, when they are near."""

    @property
    def signals(self) -> Mapping[str, float]: ...

    def see(self, view: DockView, X_OB: LevelPose, motion: Odometry) -> bool:
        """Takes a view, with the odometry of its exposure. True if the dock was in it."""

    def locate(self, X_OB: LevelPose) -> LevelPose | None:
        """X_DB, once the dock has been seen."""

    def forget(self) -> None:
        """The dock, but not the calibration."""


def candidates(view: DockView, tracking: bool) -> list[Array]:
    """The docks worth a look, centred. A first sighting has to be a clear one."""
    return [
        dock
        for dock, score in zip(view.centred(view.docks_px), view.dock_scores, strict=True)
        if (score > _LEAST_SCORE and tracking)
        or (score > _LEAST_FIRST_SCORE and np.median(dock[:, 2]) < _MOST_FIRST_SPREAD_PX)
    ]


def fitted(xy_B: Array) -> LevelPose:
    """X_BD, which lays the dock's keypoints best over these."""
    points = xy_B[:, 0] + 1j * xy_B[:, 1]
    yaw = float(np.angle(np.vdot(_MODEL - _MODEL.mean(), points - points.mean())))
    return LevelPose(complex(points.mean() - np.exp(1j * yaw) * _MODEL.mean()), 0.0, yaw)


def could_be_same(X_BD: LevelPose, X_BE: LevelPose) -> bool:
    """Whether a sighting is near enough to an expectation, given that errors grow with range."""
    return X_BD.distance(X_BE) < 0.25 + 0.4 * abs(X_BE.xy)
