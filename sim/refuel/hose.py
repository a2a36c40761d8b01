"""The fuel hose: a load on the nozzle, and a curve for cameras to see. It touches nothing."""

import numpy as np

from ...assets.refuel.nozzle import X_NH
from ...assets.refuel.surroundings import HOSE_PIECE, HOSE_RADIUS, REEL, hose_piece
from ...core.arrays import Array
from ...core.constants import GRAVITY
from ..world import World

_PIECES = 64
_DRAG_SHARE = 0.15  # The floor's pull toward the reel, as a share of the hanging weight.
_T = np.linspace(0, 1, 48)[:, None]
_BERNSTEIN = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])


class Hose:
    def __init__(self, world: World, kg_per_m: float) -> None:
        self._world = world
        self._weight_per_m = kg_per_m * GRAVITY
        world.before_step.append(self._pull)
        pieces = {f"hose_{index}": [hose_piece()] for index in range(_PIECES)}
        world.add_looks(pieces, self._piece_poses)

    def _pull(self) -> None:
        inlet = (self._world.pose_of("nozzle") @ X_NH[:, 3])[:3]
        x, y, height = inlet.tolist()
        weight = self._weight_per_m * max(height, 0.0)
        toward = complex(REEL[0] - x, REEL[1] - y)
        drag = _DRAG_SHARE * weight * toward / max(abs(toward), 0.1)
        self._world.push("nozzle", (drag.real, drag.imag, -weight), inlet)

    def _piece_poses(self) -> Array:
        X_WH = self._world.pose_of("nozzle") @ X_NH
        inlet, outward = X_WH[:3, 3], X_WH[:3, 2]
        below = (inlet + 0.45 * outward) * (1, 1, 0)
        landing = 0.55 * below + 0.45 * (REEL - (0.7, 0, 0)) * (1, 1, 0) + (0, 0, HOSE_RADIUS)
        heading = 0.6 * (landing - below) * (1, 1, 0)
        end = REEL - (0, 0, 0.28)
        hanging = [inlet, inlet + 0.5 * outward, landing - 1.6 * heading, landing]
        lying = [landing, landing + heading, (end[0] - 0.7, end[1], HOSE_RADIUS), end]
        curve = np.vstack([_BERNSTEIN @ np.array(hanging), _BERNSTEIN[1:] @ np.array(lying)])
        lengths = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))])
        # Pieces past the curve's end gather inside the reel.
        along = np.minimum(np.arange(_PIECES) * HOSE_PIECE, lengths[-1] - HOSE_PIECE)
        ends = np.array([np.interp((along, along + HOSE_PIECE), lengths, each) for each in curve.T])
        start, finish = ends[:, 0], ends[:, 1]
        axis = finish - start
        x, y, z = axis / np.sqrt((axis * axis).sum(axis=0))
        level = np.hypot(y + 1e-9, x)
        u, v = (y + 1e-9) / level, -x / level
        poses = np.zeros((4, 4, _PIECES))
        poses[:2, 0], poses[:3, 1] = (u, v), (-z * v, z * u, x * v - y * u)
        poses[:3, 2], poses[:3, 3], poses[3, 3] = (x, y, z), (start + finish) / 2, 1
        return poses.transpose(2, 0, 1)
