"""A log of timed poses, read from a table and interpolated."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from ...core.arrays import Array
from ...core.errors import InputError
from ..pose_table import read_poses

_LONGEST_GAP = 5  # Typical periods. Nothing is interpolated across a longer one.


@dataclass(frozen=True)
class PoseLog:
    name: str
    times_s: Array
    positions_m: Array
    rotations: Rotation

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> Self:
        return type(self)(
            self.name, self.times_s[rows], self.positions_m[rows], self.rotations[rows]
        )

    def inverted(self) -> Self:
        back = self.rotations.inv()
        return type(self)(self.name, self.times_s, -back.apply(self.positions_m), back)

    def covers(self, times_s: Array) -> NDArray[np.bool_]:
        periods = np.diff(self.times_s)
        gaps = np.r_[np.inf, periods, np.inf][np.searchsorted(self.times_s, times_s)]
        return np.asarray(gaps <= _LONGEST_GAP * np.median(periods))

    def at(self, times_s: Array) -> tuple[Array, Rotation]:
        rows = np.interp(times_s, self.times_s, np.arange(len(self.times_s)))
        before = rows.astype(int).clip(max=len(self.times_s) - 2)
        share, start = (rows - before)[:, None], self.rotations[before]
        turn = (start.inv() * self.rotations[before + 1]).as_rotvec()
        position = (1 - share) * self.positions_m[before] + share * self.positions_m[before + 1]
        return position, start * Rotation.from_rotvec(share * turn)


def read_pose_log(path: Path, *, unit_m: float = 1.0, w_first: bool = False) -> PoseLog:
    """Columns t, x, y, z, qx, qy, qz, qw. A header may give another order or unit."""
    times_s, positions_m, quaternions = read_poses(path, unit_m=unit_m, w_first=w_first)
    fresh = np.r_[True, np.diff(times_s) > 0]
    if fresh.sum() < 20:
        raise InputError(f"{path}: holds {fresh.sum()} times; it takes 20 or more")
    return PoseLog(str(path), times_s, positions_m, Rotation.from_quat(quaternions))[fresh]
