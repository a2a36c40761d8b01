"""Encodes a scene's poses as `foxglove.FrameTransforms`, with no Python work for each node."""

from collections.abc import Sequence

import numpy as np
import orjson

from ...core.arrays import Array
from ...core.clock import Ticker
from . import layout

_POSE = b'"translation":{"x":%b,"y":%b,"z":%b},"rotation":{"x":%b,"y":%b,"z":%b,"w":%b}}'


class TransformEncoder:
    """Leaves out the nodes that have not moved, except in the first message of each second."""

    def __init__(self) -> None:
        self._templates: list[bytes] = []
        self._poses = np.empty((0, 4, 4))
        self._complete = Ticker(1.0)

    def encode(self, now_ns: int, names: Sequence[str], poses: Array) -> bytes:
        """`poses` has shape (nodes, 4, 4), in the world. Names may be added, but never removed."""
        self._templates += map(_template, names[len(self._templates) :])
        if self._complete.fires(now_ns) or poses.shape != self._poses.shape:
            moved = np.arange(len(poses))
        else:
            moved = np.flatnonzero((poses != self._poses).any(axis=(1, 2)))
        self._poses = poses.copy()
        if not len(moved):
            return b'{"transforms":[]}'
        numbers = np.hstack((poses[moved, :3, 3], _quaternions(poses[moved]))).ravel()
        texts = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
        start = b'{"timestamp":' + orjson.dumps(layout.timestamp(now_ns))
        template = (b"," + start).join(map(self._templates.__getitem__, moved.tolist()))
        return b'{"transforms":[' + start + template % tuple(texts) + b"]}"


def _template(name: str) -> bytes:
    """A node's JSON after its timestamp, with gaps for the seven numbers."""
    frames = orjson.dumps({"parent_frame_id": layout.WORLD_FRAME, "child_frame_id": name})
    return b"," + frames[1:-1].replace(b"%", b"%%") + b"," + _POSE


def _quaternions(poses: Array) -> Array:
    """`core.pose.to_quaternion` for a stack: the best conditioned row of 4 q qT, normalised."""
    R = poses[:, :3, :3]
    R_T, trace = R.transpose(0, 2, 1), np.einsum("nii->n", R)
    outer = np.empty((len(R), 4, 4))
    outer[:, :3, :3] = R + R_T + (1 - trace)[:, None, None] * np.eye(3)
    outer[:, 3, :3] = outer[:, :3, 3] = (R - R_T)[:, (2, 0, 1), (1, 2, 0)]
    outer[:, 3, 3] = 1 + trace
    rows = outer[np.arange(len(R)), np.einsum("nii->ni", outer).argmax(axis=1)]
    quaternions: Array = rows / np.copysign(np.linalg.norm(rows, axis=1), rows[:, 3])[:, None]
    return quaternions
