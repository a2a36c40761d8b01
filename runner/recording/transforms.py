"""Encodes a scene's poses as `foxglove.FrameTransforms`, with no Python work for each node."""

from collections.abc import Sequence

import numpy as np
import orjson
from numpy.typing import NDArray

from ...core.arrays import Array
from ...core.clock import Ticker
from ...core.compiled import compiled, inlined
from ...core.pose import quaternion_of_rows
from . import layout

_POSE = b'"translation":{"x":%b,"y":%b,"z":%b},"rotation":{"x":%b,"y":%b,"z":%b,"w":%b}}'
_quaternion = inlined(quaternion_of_rows)


class TransformEncoder:
    """Leaves out the nodes that have not moved, except in the first message of each second."""

    def __init__(self) -> None:
        self._templates: list[bytes] = []
        self._poses = np.empty((0, 4, 4))
        self._complete = Ticker(1.0)

    def encode(self, now_ns: int, names: Sequence[str], poses: Array) -> bytes:
        """`poses` has shape (nodes, 4, 4), in the world. Names may be added, but never removed."""
        complete = self._complete.fires(now_ns)
        if len(poses) > len(self._poses):
            self._templates += map(_template, names[len(self._templates) :])
            self._poses, complete = poses.copy(), True
        moved, rows = np.empty(len(poses), np.int64), np.empty((len(poses), 7))
        if not (count := _find_moves(poses, self._poses, complete, moved, rows)):
            return b'{"transforms":[]}'
        numbers = rows[:count].ravel()
        texts = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
        start = b'{"timestamp":' + orjson.dumps(layout.timestamp(now_ns))
        template = (b"," + start).join(map(self._templates.__getitem__, moved[:count].tolist()))
        return b'{"transforms":[' + start + template % tuple(texts) + b"]}"


def _template(name: str) -> bytes:
    """A node's JSON after its timestamp, with gaps for the seven numbers."""
    frames = orjson.dumps({"parent_frame_id": layout.WORLD_FRAME, "child_frame_id": name})
    return b"," + frames[1:-1].replace(b"%", b"%%") + b"," + _POSE


@compiled
def _find_moves(
    poses: Array, before: Array, every: bool, moved: NDArray[np.int64], rows: Array
) -> int:
    """Lists and counts the nodes that have moved, with their numbers, and updates `before`.

    It returns no array: Numba turns a Ctrl-C that comes while it makes one into a SystemError.
    """
    count = 0
    for node, X in enumerate(poses):
        changed = every
        for at in np.ndindex(3, 4):
            changed |= X[at] != before[node][at]
            before[node][at] = X[at]
        if changed:
            moved[count] = node
            x, y, z, w = _quaternion(X[0], X[1], X[2])
            for column, value in enumerate((X[0, 3], X[1, 3], X[2, 3], x, y, z, w)):
                rows[count, column] = value
            count += 1
    return count
