"""Where obstacles stand, from scans and from what the mission knows. Frames: M map, B base."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array
from ...core.clock import to_s
from ...core.level_pose import LevelPose
from ...core.navigation_messages import ObstacleScan

type Places = NDArray[np.complex128]

CELL_M = 0.1
_MOVER_M = 0.5  # Hits this near to a moving thing are its own.
_BEHIND_M = np.array((0.0, 0.2))  # Only the face of a thing is seen, but it has a back too.
_KEPT_M = 30.0  # From the base.
_BLIND_M = 0.45  # Nearer than this, a low thing is under the camera's view.
_SEEN_CELLS = 640  # The side of the record of seen ground, which follows the base.
_OWN_GROUND_M = 0.5


class OccupancyMap:
    """A cell stays taken until a scan sees through it. What moves is left out."""

    def __init__(self) -> None:
        self._cells: Places = np.empty(0, complex)  # In cells, so whole numbers.
        self._last_s = np.empty(0)
        self._known: dict[str, tuple[LevelPose, tuple[float, float]]] = {}
        self._outlines: dict[str, Places] = {}
        self._seen = np.full((_SEEN_CELLS, _SEEN_CELLS), -np.inf)  # When, in seconds.
        self._seen_middle = 0j

    def set_known(self, name: str, X_MK: LevelPose, size_m: tuple[float, float]) -> bool:
        """A solid rectangle about K's origin. Returns whether it is new, or has moved."""
        if name in self._known:
            was, size = self._known[name]
            if was.distance(X_MK) + was.angle(X_MK) * max(size) < 0.02 and size == size_m:
                return False
        x, y = (np.linspace(-s / 2, s / 2, int(s / CELL_M) + 2) for s in size_m)
        self._known[name] = X_MK, size_m
        self._outlines[name] = X_MK.xy + X_MK.facing * (x + 1j * y[:, None]).ravel()
        return True

    def forget_before(self, time_ns: int, here: complex) -> None:
        """Drops what no scan has found since then. All ground then has to be seen anew."""
        self._seen[:] = -np.inf
        too_near_to_see = abs(self._cells * CELL_M - here) < _OWN_GROUND_M + _BLIND_M
        self._keep(too_near_to_see | (self._last_s >= to_s(time_ns)))

    def observe(self, scan: ObstacleScan, X_MB: LevelPose, movers: Places) -> None:
        now_s, (camera, rays) = to_s(scan.captured_ns), rays_of(scan, X_MB)
        offsets = self._cells * CELL_M - camera
        bearings = np.angle(offsets / rays[len(rays) // 2]) + scan.bearings_rad[len(rays) // 2]
        # Beside an obstacle, or just short of it, noise alone can seem to show a cell free.
        free = np.minimum(
            scan.free_m, np.minimum(np.roll(scan.free_m, 1), np.roll(scan.free_m, -1))
        )
        clear_to = np.interp(bearings, scan.bearings_rad, 0.96 * free - CELL_M, left=0, right=0)
        seen_through = (abs(offsets) < clear_to) & (abs(offsets) > _BLIND_M)
        faces = (camera + rays * scan.hit_m)[:, None]
        standing = (scan.hit_m > 0) & (np.abs(faces - movers) > _MOVER_M).all(axis=1)
        found = np.unique(np.round((faces + rays[:, None] * _BEHIND_M)[standing] / CELL_M))
        self._keep(~(seen_through | (abs(offsets) > _KEPT_M) | np.isin(self._cells, found)))
        self._cells = np.append(self._cells, found)
        self._last_s = np.append(self._last_s, np.full(len(found), now_s))

        if abs(X_MB.xy - self._seen_middle) > 0.35 * _SEEN_CELLS * CELL_M:
            self._seen[:], self._seen_middle = -np.inf, X_MB.xy
        outline = self._seen_cells(np.concatenate(([X_MB.xy, camera], camera + rays * scan.free_m)))
        cv2.fillPoly(self._seen, [outline[1:]], now_s)
        cv2.circle(self._seen, outline[0].tolist(), round(_OWN_GROUND_M / CELL_M), now_s, -1)

    def places(self) -> Places:
        """Everything that is in the way."""
        return np.concatenate((self._cells * CELL_M, *self._outlines.values()))

    def unseen_for_s(self, places: Places, now_ns: int) -> Array:
        """How long ago a scan showed the ground there. Infinite if none has."""
        columns, rows = self._seen_cells(places).T
        return np.asarray(to_s(now_ns) - self._seen[rows, columns])

    def _seen_cells(self, places: Places) -> NDArray[np.int32]:
        cells = ((places - self._seen_middle) / CELL_M).view(float).reshape(-1, 2)
        return np.asarray(np.rint(cells + _SEEN_CELLS / 2).clip(0, _SEEN_CELLS - 1), np.int32)

    def _keep(self, kept: NDArray[np.bool_]) -> None:
        self._cells, self._last_s = self._cells[kept], self._last_s[kept]


def rays_of(scan: ObstacleScan, X_MB: LevelPose) -> tuple[complex, Places]:
    """The camera's place in M, and each ray's direction."""
    camera = X_MB.xy + X_MB.facing * complex(*scan.origin_m)
    return camera, np.exp(1j * (scan.bearings_rad + X_MB.yaw))
