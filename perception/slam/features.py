"""ORB features with inverse depth, which stays well behaved for points far away or unmeasured."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array
from ...core.lens import Lens
from ...core.messages import Frame
from ..depth import depth_of
from .kernels import RHO, VARIANCE, X, Y, inverse_depths, stand_free

type Descriptors = NDArray[np.uint64]  # (n, 4)

MOST_FEATURES = 300
_CANDIDATES, _CELLS_ACROSS = 1200, 12
_LEVELS, _LEVEL_SCALE = 4, 1.3
_CONTRASTS = (15, 7)  # FAST's thresholds. As in ORB-SLAM2, the second is for a poor view.
_CORNER_NOISE_PX = 0.5  # On the corner's own level of the pyramid.
_DEPTH_NOISE = 0.004  # Of inverse depth, per metre: a D435's, and more than a Kinect's.
_NARROW_M = 0.55
_MOST_WIDTH_PX = 640  # Wider frames are shrunk first.


@dataclass(frozen=True, eq=False)
class Features:
    """Sorted from left to right."""

    points: Array  # (n, 5): x/z, y/z, 1/z, the variance of 1/z, and the spread of x/z and y/z.
    descriptors: Descriptors
    pixels: Array
    field: tuple[float, float]  # The greatest x/z and y/z in view.

    def __len__(self) -> int:
        return len(self.points)

    def only(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)(
            self.points[chosen], self.descriptors[chosen], self.pixels[chosen], self.field
        )

    @property
    def measured(self) -> NDArray[np.bool_]:
        """Which have a depth that is good to a tenth."""
        return np.less(self.points[:, VARIANCE], (0.1 * self.points[:, RHO]) ** 2)

    def positions(self) -> Array:
        return positions_of(self.points)


def positions_of(points: Array) -> Array:
    """In the camera's frame. Nothing is put beyond 100 m."""
    rays = np.column_stack((points[:, X], points[:, Y], np.ones(len(points))))
    positions: Array = rays / np.maximum(points[:, RHO, None], 0.01)
    return positions


class FeatureFinder:
    """`fixed_only` leaves out narrow things that stand free, such as people: they may move."""

    def __init__(self, lens: Lens, *, fixed_only: bool = False) -> None:
        self._lens, self._fixed_only = lens, fixed_only
        size = np.array((lens.width, lens.height))
        self._size = np.rint(size * min(_MOST_WIDTH_PX / lens.width, 1)).astype(int)
        self._orbs = [
            cv2.ORB.create(
                _CANDIDATES,
                _LEVEL_SCALE,
                _LEVELS,
                edgeThreshold=10,
                scoreType=cv2.ORB_FAST_SCORE,
                fastThreshold=contrast,
            )
            for contrast in _CONTRASTS
        ]
        self._nominal = _LEVEL_SCALE ** np.arange(_LEVELS)[:, None]
        self._scales = size / np.rint(self._size / self._nominal)
        corners = lens.rays([(0, 0), size - 1])
        across, down = np.abs(corners[:, :2] / corners[:, 2:]).max(axis=0)
        self._field = float(across), float(down)

    def find(self, frame: Frame) -> Features:
        lens, depth = self._lens, depth_of(frame, self._lens)
        grey = cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY)
        if lens.width > _MOST_WIDTH_PX:
            grey = cv2.resize(grey, self._size.tolist(), interpolation=cv2.INTER_AREA)
        for orb in self._orbs:
            corners = orb.detect(grey)
            if len(corners) >= MOST_FEATURES // 3:
                break
        if not corners:
            return Features(
                np.empty((0, 5)), np.empty((0, 4), np.uint64), np.empty((0, 2)), self._field
            )
        corners, described = orb.compute(grey, _spread_out(corners, grey.shape[1]))
        levels = np.array([corner.octave for corner in corners])
        # OpenCV scales a level's coordinates from its first pixel's centre, not from its edge.
        on_level = cv2.KeyPoint.convert(corners) / self._nominal[levels]
        pixels = (on_level + 0.5) * self._scales[levels] - 0.5
        rays = lens.rays(pixels)
        points = np.column_stack(
            (
                rays[:, :2] / rays[:, 2:],
                inverse_depths(depth, pixels, _DEPTH_NOISE),
                _CORNER_NOISE_PX / lens.fx * self._scales[levels, 0],
            )
        )
        descriptors = np.ascontiguousarray(described).view(np.uint64)
        found = Features(points, descriptors, pixels, self._field)
        if self._fixed_only:
            found = found.only(~stand_free(depth, pixels, points[:, RHO], _NARROW_M * lens.fx))
        return found.only(np.argsort(found.points[:, X], kind="stable"))


def _spread_out(corners: Sequence[cv2.KeyPoint], width: int) -> list[cv2.KeyPoint]:
    """Each cell's strongest, then each one's next: a cluster cannot tell a turn from a sidestep."""
    pixels = np.asarray(cv2.KeyPoint.convert(corners))
    column, row = (pixels * (_CELLS_ACROSS / width)).astype(int).T
    cells, weakness = row * _CELLS_ACROSS + column, [-corner.response for corner in corners]
    order = np.lexsort((weakness, cells))
    ranks = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return [corners[i] for i in order[np.argsort(ranks, kind="stable")[:MOST_FEATURES]].tolist()]
