"""The distance from samples of one run to the tube that another run sweeps around their times."""

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array
from ..recording.reader import Series


def distance_to_tube(
    values: Array, at_ns: NDArray[np.int64], other: Series, slack_ns: int, *, rotation: bool
) -> Array:
    """For each row, how far it lies outside the box of `other`'s samples within the slack.

    The window reaches out to the next sample on either side, so the two rates need not agree.
    """
    top = len(other.time_ns) - 1
    first = (np.searchsorted(other.time_ns, at_ns - slack_ns, "right") - 1).clip(0, top)
    last = np.searchsorted(other.time_ns, at_ns + slack_ns, "left").clip(0, top)
    low = high = offsets(values, other.values[first], rotation=rotation)
    for step in range(1, int((last - first).max(initial=0)) + 1):
        offset = offsets(values, other.values[np.minimum(first + step, last)], rotation=rotation)
        low, high = np.minimum(low, offset), np.maximum(high, offset)
    return sizes(np.maximum(low, 0) + np.minimum(high, 0))


def offsets(start: Array, end: Array, *, rotation: bool) -> Array:
    """From each row of `start` to that of `end`; for quaternions, a rotation vector in degrees."""
    if not rotation:
        return end - start
    u, a, v, b = start[:, :3], start[:, 3:], end[:, :3], end[:, 3:]
    axis, cosine = a * v - b * u + np.cross(u, v), (start * end).sum(axis=1, keepdims=True)
    sine = sizes(axis)[:, None]
    angle = np.copysign(2 * np.arctan2(sine, np.abs(cosine)), cosine)  # q and -q are one rotation.
    rotvec: Array = np.degrees(axis * angle / np.maximum(sine, 1e-300))
    return rotvec


def travel(values: Array, *, rotation: bool) -> float:
    """The diagonal of the box around the rows."""
    return float(np.linalg.norm(np.ptp(offsets(values[:1], values, rotation=rotation), axis=0)))


def sizes(rows: Array) -> Array:
    lengths: Array = np.linalg.norm(rows, axis=1)
    return lengths


def nearest(times_ns: NDArray[np.int64], at_ns: NDArray[np.int64]) -> NDArray[np.intp]:
    """For each of `at_ns`, the index of the nearest of the sorted `times_ns`."""
    return np.searchsorted((times_ns[:-1] + times_ns[1:]) / 2, at_ns)
