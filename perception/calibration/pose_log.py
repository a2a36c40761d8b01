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
_TIME_WORDS = {"t", "time", "timestamp", "stamp", "sec", "secs", "seconds"}
_TURN_WORDS = {"q", "quat", "quaternion", "orientation", "rotation", "rot", "r"}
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
    """None without a header. One that is not understood is refused, as the order may differ."""
    if not table.names:
        return None
    found: dict[str, int] = {}
    for index, name in enumerate(table.names):
        # Units go, and `qw` becomes `q w`.
        bare = re.sub(r"[\[(].*|_(s|ms|us|ns|m|mm)$", "", name)
        words = re.findall(
            r"[a-z]+|[0-9]+", re.sub(r"(?<![a-z])([qrtp])([xyzw])(?![a-z])", r"\1 \2", bare)
        )
        axis = words[-1] if words else ""
        if _TURN_WORDS & set(words[:-1]) and words[0] != "p":
            from_zero = "q0" in (each.replace("_", "") for each in table.names)
            axis = dict(zip("0123", "wxyz", strict=True)).get(axis, axis) if from_zero else axis
            found.setdefault(f"q{axis}", index)
        elif axis in ("x", "y", "z"):
            found.setdefault(axis, index)
        elif _TIME_WORDS & set(words):
            found.setdefault("t", index)
    if missing := [each for each in _COLUMNS.split(", ") if each not in found]:
        cause = f"its header names no {', '.join(missing)}; it needs {_COLUMNS}, or no header"
        raise InputError(f"{table.path}: {cause}")
    return [found[each] for each in _COLUMNS.split(", ")]
