"""What stands in a wheeled base's way, from a depth camera that looks ahead."""

import math

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Array, Pose
from ..core.clock import to_ns
from ..core.compiled import compiled
from ..core.lens import Lens
from ..core.messages import Frame
from ..core.navigation_messages import ObstacleScan
from .depth import depth_of

RANGE_M = 6.0
_LOWEST_M, _HIGHEST_M = 0.07, 1.9  # Above the floor.
_PITCH_RAD = 0.012  # The floor seems to rise by this when the base rocks.
_SECTOR_RAD = math.radians(1)
_SAMPLE_RAD = 0.0065  # Between the pixels that are read.
_SUPPORT = 3  # Fewer pixels than this in a sector are taken for noise.


class ObstacleStage:
    """B is on the floor, which is flat. Holes in the floor and glass are not seen."""

    latency_ns = to_ns(0.01)

    def __init__(self, camera: str, lens: Lens, X_BC: Pose) -> None:
        self.camera, self._lens, self._origin = camera, lens, X_BC[:3, 3]
        self._stride = max(round(_SAMPLE_RAD * lens.fx), 1)
        columns, rows = (np.arange(0, size, self._stride) for size in (lens.width, lens.height))
        rays = lens.rays(np.stack(np.meshgrid(columns, rows), axis=-1))
        x, y, z = np.moveaxis(rays / rays[..., 2:] @ X_BC[:3, :3].T, -1, 0)
        ahead = math.atan2(X_BC[1, 2], X_BC[0, 2])
        bearings = ahead + np.angle((x + 1j * y) * np.exp(-1j * ahead))
        self._sectors = ((bearings - bearings.min()) / _SECTOR_RAD).astype(np.int64)
        self._bearings = bearings.min() + _SECTOR_RAD * (np.arange(self._sectors.max() + 1) + 0.5)
        self._outward, self._upward = np.hypot(x, y), np.ascontiguousarray(z)

    def process(self, frame: Frame) -> ObstacleScan:
        depth = depth_of(frame, self._lens)[:: self._stride, :: self._stride]
        hit_m, free_m = _scan(
            depth, self._sectors, self._outward, self._upward, self._origin[2], len(self._bearings)
        )
        return ObstacleScan(
            captured_ns=frame.captured_ns,
            delivered_ns=frame.delivered_ns,
            origin_m=self._origin[:2],
            bearings_rad=self._bearings.round(4),
            hit_m=hit_m.round(2),
            free_m=free_m.round(2),
        )


@compiled
def _scan(
    depth: NDArray[np.float32],
    sectors: NDArray[np.int64],
    outward: Array,
    upward: Array,
    camera_height: float,
    count: int,
) -> tuple[Array, Array]:
    nearest, furthest = np.full((count, _SUPPORT), RANGE_M), np.zeros(count)
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            z, sector = depth[row, column], sectors[row, column]
            distance, height = z * outward[row, column], camera_height + z * upward[row, column]
            if not (0 < z < np.inf and height < _HIGHEST_M):
                continue
            furthest[sector] = max(furthest[sector], distance)
            if distance < nearest[sector, -1] and height > _LOWEST_M + _PITCH_RAD * distance:
                for rank in range(_SUPPORT):
                    if distance < nearest[sector, rank]:
                        distance, nearest[sector, rank] = nearest[sector, rank], distance
    hits = nearest[:, -1]
    return hits * (hits < RANGE_M), np.minimum(hits, furthest)
