"""A log of timed poses, read from a table and interpolated."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.number_table import NumberTable, read_table

_COLUMNS = "t, x, y, z, qx, qy, qz, qw"
_TIME = r"(\w*_)?(t|time|timestamp|stamp|secs?|seconds)"
_UNIT = r"[ _]*[\[(]?(s|ms|us|ns|m|mm)?[\])]?"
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
    """Columns t, x, y, z, qx, qy, qz, qw. A header may give another order, or `_mm`."""
    table = read_table(path)
    order = _named_columns(table)
    if order is None:
        if table.values.shape[1] != 8:
            raise InputError(f"{path}: has {table.values.shape[1]} columns; it needs {_COLUMNS}")
        order = [0, 1, 2, 3, 5, 6, 7, 4] if w_first else list(range(8))
    elif table.names[order[1]].rstrip("])").endswith("mm"):
        unit_m = 1e-3
    times, values = table.times_s(order[0]), table.columns(order[1:])
    for row in np.flatnonzero(abs(np.linalg.norm(values[:, 3:], axis=1) - 1) > 0.02)[:1]:
        raise InputError(f"{path}:{table.lines[row]}: the quaternion's length is not 1")
    fresh = np.r_[True, np.diff(times) > 0]
    if fresh.sum() < 20:
        raise InputError(f"{path}: holds {fresh.sum()} times; it takes 20 or more")
    return PoseLog(str(path), times, unit_m * values[:, :3], Rotation.from_quat(values[:, 3:]))[
        fresh
    ]


def _named_columns(table: NumberTable) -> list[int] | None:
    turn = r"(\w*_)?(q|quat|quaternion|orientation|rotation|rot|r)_?"
    place = r"(\w*_)?(t|p|pos|position|translation)?_?"
    names = [re.sub(r"[.%/ ]+(?=\w)", "_", name) for name in table.names]

    def first(pattern: str, taken: list[int]) -> list[int]:
        fits = (i for i, name in enumerate(names) if re.fullmatch(pattern + _UNIT, name))
        return [i for i in fits if i not in taken][:1]

    turns = [i for axis in "xyzw" for i in first(turn + axis, [])]
    order = first(_TIME, []) + [i for axis in "xyz" for i in first(place + axis, turns)] + turns
    return order if len(order) == 8 else None
