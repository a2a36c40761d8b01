"""`fixed` and `paper`: a homography from the base's four keypoints maps the image to the floor."""

import math
from collections.abc import Mapping

import numpy as np

from ...assets.dock.datasheet import BASE_POINTS
from ...core.arrays import Array
from ...core.level_pose import LevelPose, wrapped
from ...core.messages import Odometry
from ...perception.dock.view import DockView
from .locator import candidates, could_be_same, fitted

_TRUST = 0.6  # The share of each new sighting in the estimate.
_FARTHEST_M = 3.0


def homography(pixels: Array, xy: Array) -> Array:
    """The one that takes four pixels to four points, scaled so that w is positive at those."""

    def from_basis(points: Array) -> Array:
        columns = np.vstack([points.T, np.ones(4)])
        basis: Array = columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])
        return basis

    return from_basis(xy) @ np.linalg.inv(from_basis(pixels))


class HomographyLocator:
    """The dock's keypoints are as high as the base's, so a pinhole would make this exact."""

    def __init__(self, base: Array, doubt_m: float) -> None:
        self.doubt_m = doubt_m
        self.signals: Mapping[str, float] = {}
        self._matrix = homography(base[:, :2], BASE_POINTS[:, :2])
        self._X_OD: LevelPose | None = None

    def on_deck(self, pixels: Array) -> Array:
        """As x and y in B; NaN past the homography's horizon."""
        x, y, w = self._matrix @ np.vstack([pixels.T, np.ones(len(pixels))])
        xy: Array = np.column_stack([x, y]) / np.where(w > 0, w, np.nan)[:, None]
        return xy

    def see(self, view: DockView, X_OB: LevelPose, motion: Odometry) -> bool:
        old = self._X_OD
        for dock in candidates(view, tracking=old is not None):
            X_BD = fitted(self.on_deck(dock[:, :2]))
            if not math.isfinite(X_BD.yaw):
                continue
            if abs(X_BD.xy) > _FARTHEST_M:  # Near the horizon only the bearing means anything.
                X_BD = X_BD._replace(xy=X_BD.xy * _FARTHEST_M / abs(X_BD.xy))
            new = X_OB @ X_BD
            if old is None:
                self._X_OD = new
                return True
            if could_be_same(X_BD, X_OB.inverse() @ old):
                turn = _TRUST * wrapped(new.yaw - old.yaw)
                self._X_OD = LevelPose(old.xy + _TRUST * (new.xy - old.xy), 0.0, old.yaw + turn)
                return True
        return False

    def locate(self, X_OB: LevelPose) -> LevelPose | None:
        return None if self._X_OD is None else self._X_OD.inverse() @ X_OB

    def forget(self) -> None:
        self._X_OD = None
