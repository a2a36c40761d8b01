"""Trajectories, their files in the TUM benchmark's format, and its measure of their error."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...core.arrays import Array, Pose
from ...core.errors import InputError
from ...core.pose import pose, transform
from ..pose_table import read_poses

TUM_COLUMNS = ("timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw")


@dataclass(frozen=True, eq=False)
class Trajectory:
    times_s: Array  # In order.
    poses: Array  # (n, 4, 4)

    def __len__(self) -> int:
        return len(self.times_s)

    @classmethod
    def planar(cls, times_s: ArrayLike, xy_yaw: ArrayLike) -> Self:
        x, y, yaw = np.reshape(np.asarray(xy_yaw, float), (-1, 3)).T
        zero = np.zeros_like(x)
        return cls.of(
            times_s, np.c_[x, y, zero], np.c_[zero, zero, np.sin(yaw / 2), np.cos(yaw / 2)]
        )

    @classmethod
    def of(cls, times_s: ArrayLike, positions: Array, quaternions: Array) -> Self:
        from scipy.spatial.transform import Rotation

        poses = np.tile(np.eye(4), (len(positions), 1, 1))
        poses[:, :3, 3], poses[:, :3, :3] = positions, Rotation.from_quat(quaternions).as_matrix()
        return cls(np.asarray(times_s, float), poses)


@dataclass(frozen=True, eq=False)
class TrajectoryError:
    errors_m: Array  # Of each pair of poses, after the alignment.
    X_TE: Pose  # The estimate's frame in the truth's.

    @property
    def rmse_m(self) -> float:
        return float(np.sqrt(np.mean(self.errors_m**2)))


def trajectory_error(
    estimate: Trajectory, truth: Trajectory, within_s: float = 0.01
) -> TrajectoryError:
    """The absolute trajectory error of Sturm et al. (2012): positions, after a rigid alignment."""
    own, true = associate(estimate.times_s, truth.times_s, within_s)
    if not len(own):
        raise InputError(f"the two trajectories have no poses within {within_s:g} s of each other")
    p_E, p_T = estimate.poses[own, :3, 3], truth.poses[true, :3, 3]
    left, _, right = np.linalg.svd((p_T - p_T.mean(axis=0)).T @ (p_E - p_E.mean(axis=0)))
    R_TE = left @ np.diag((1, 1, np.linalg.det(left @ right))) @ right
    X_TE = pose(p_T.mean(axis=0) - R_TE @ p_E.mean(axis=0), R_TE)
    return TrajectoryError(np.linalg.norm(transform(X_TE, p_E) - p_T, axis=1), X_TE)


def associate(a_s: Array, b_s: Array, within_s: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Indices that pair each time of the sparser series with the other's nearest."""
    if len(a_s) > len(b_s):
        in_b, in_a = associate(b_s, a_s, within_s)
        return in_a, in_b
    nearest = np.searchsorted((b_s[1:] + b_s[:-1]) / 2, a_s)
    close = np.flatnonzero(np.abs(b_s[nearest] - a_s) <= within_s)
    return close, nearest[close]


def read_tum(path: Path) -> Trajectory:
    """Columns go by their names if a header has them all, and otherwise by TUM's order."""
    return Trajectory.of(*read_poses(path, fixed_order=True))


def tum_text(trajectory: Trajectory) -> str:
    from scipy.spatial.transform import Rotation

    quaternions = Rotation.from_matrix(trajectory.poses[:, :3, :3]).as_quat(canonical=True)
    rows = np.column_stack((trajectory.times_s, trajectory.poses[:, :3, 3], quaternions))
    text = io.StringIO()
    np.savetxt(text, rows, "%.6f", header=" ".join(TUM_COLUMNS))
    return text.getvalue()
