"""Tables of timed poses, whose header may give the order of the columns and their unit."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.number_table import NumberTable, read_table

COLUMNS = ("t", "x", "y", "z", "qx", "qy", "qz", "qw")
_W_FIRST = ("t", "x", "y", "z", "qw", "qx", "qy", "qz")
_NEEDS = f"it needs {', '.join(COLUMNS)}"
_TIME_WORDS = {"t", "time", "timestamp", "stamp", "sec", "secs", "seconds"}
_NANOSECOND_WORDS = {"nsec", "nsecs", "nanosec"}  # ROS keeps a stamp in two fields.
_TURN_WORDS = {"q", "quat", "quaternion", "orientation", "rotation", "rot", "r"}
_UNIT = re.compile(r"[\[(]\s*([^\])]*?)\s*[\])].*|[_ ](s|ms|us|ns|m|cm|mm)$")
_METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}


def read_poses(
    path: Path, *, unit_m: float = 1.0, w_first: bool = False, fixed_order: bool = False
) -> tuple[Array, Array, Array]:
    """Times in seconds, positions in metres, and quaternions as xyzw. A header comes first.

    One that is not understood is refused, unless the format has a `fixed_order` that it fits.
    """
    table = read_table(path)
    names, count = table.names or _legend(table), table.values.shape[1]
    found = _places(names)
    if missing := [each for each in COLUMNS if each not in found]:
        usual = {name: index for index, name in enumerate(_W_FIRST if w_first else COLUMNS)}
        if names and not (fixed_order and found.items() <= usual.items()):
            cause = f"its header names no {', '.join(missing)}; {_NEEDS}, or no header"
            raise InputError(f"{path}: {cause}")
        if count != len(COLUMNS):
            raise InputError(f"{path}:{table.lines[0]}: has {count} columns; {_NEEDS}")
        found, names = usual, ()
    times_s = table.times_s(found["t"])
    if "ns" in found and not (times_s % 1).any():
        times_s = table.in_order(times_s + 1e-9 * table.columns([found["ns"]])[:, 0])
    positions, quaternions = np.hsplit(table.columns([found[each] for each in COLUMNS[1:]]), [3])
    for row in np.flatnonzero(abs(np.hypot.reduce(quaternions, axis=1) - 1) > 0.02)[:1]:
        raise InputError(f"{path}:{table.lines[row]}: qx qy qz qw is not a unit quaternion")
    units_m = [_metres(path, names[found[axis]], unit_m) if names else unit_m for axis in "xyz"]
    return times_s, positions * units_m, quaternions


def _legend(table: NumberTable) -> Sequence[str]:
    """The names in a remark such as `# Columns: t [s], x, ...`, which does not split as rows do."""
    for line in reversed(table.preamble):
        listed = re.sub(r" (?=[\[(])", "", " ".join(line.lower().rpartition(":")[2].split()))
        names = re.findall(r"[^\s,;|#%]+", listed)
        if len(names) == table.values.shape[1] and set(COLUMNS) <= _places(names).keys():
            return names
    return ()


def _places(names: Sequence[str]) -> dict[str, int]:
    """The first column that stands for each of `COLUMNS`, and for any nanoseconds."""
    found: dict[str, int] = {}
    from_zero = "q0" in (each.replace("_", "") for each in names)
    for index, name in enumerate(names):
        # Units go, and `qw` becomes `q w`.
        bare = re.sub(r"(?<![a-z])([qrtp])([xyzw])(?![a-z])", r"\1 \2", _UNIT.sub("", name[:200]))
        words = re.findall(r"[a-z]+|[0-9]+", bare)
        axis = words[-1] if words else ""
        if _TURN_WORDS & set(words[:-1]) and words[0] != "p":
            axis = dict(zip("0123", "wxyz", strict=True)).get(axis, axis) if from_zero else axis
            found.setdefault(f"q{axis}", index)
        elif axis in ("x", "y", "z"):
            found.setdefault(axis, index)
        elif axis in _NANOSECOND_WORDS and found.get("t") == index - 1:
            found["ns"] = index
        elif _TIME_WORDS & set(words):
            found.setdefault("t", index)
    return found


def _metres(path: Path, name: str, unstated_m: float) -> float:
    stated = _UNIT.search(name[:200])
    if not (unit := stated and (stated[1] or stated[2])):
        return unstated_m
    unit = re.sub(r"(?:(c)enti|(m)illi)?met(?:er|re)s?", r"\1\2m", unit)
    if unit not in _METRES:
        raise InputError(f"{path}: column {name} should be in {', '.join(_METRES)}")
    return _METRES[unit]
