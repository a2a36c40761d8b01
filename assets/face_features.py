"""What a camera can hold on to in a mesh's face: its edges, symmetry, corners and holes.

The mesh is in its mating frame: the face looks along -z, and nothing is in front of z = 0.
"""

import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from trimesh import Trimesh

from ..core.arrays import Array
from ..core.compiled import compiled
from ..core.errors import InputError

MOST_SYMMETRY = 12
_CELLS = 400  # Across the depth map.
_CREASE_RAD, _CORNER_RAD = math.radians(35), math.radians(33)
_WANTED, _FEWEST = 8, 5  # Keypoints.
# As shares of the face's radius:
_FLAT, _LARGEST_HOLE, _APART = 0.01, 0.2, 0.15


class Face:
    def __init__(self, mesh: Trimesh) -> None:
        self._mesh = mesh
        low, high = mesh.bounds[:, :2]
        self._cell = float((high - low).max()) / (_CELLS - 5)
        self._low = low - 2 * self._cell
        corners = mesh.triangles.copy()
        corners[..., :2] = (corners[..., :2] - self._low) / self._cell
        self._depths = _nearest_depths(corners)
        edges = mesh.face_adjacency_edges[mesh.face_adjacency_angles > _CREASE_RAD]
        starts, ends = mesh.vertices[edges].transpose(1, 0, 2)
        across = np.linalg.norm((ends - starts)[:, :2], axis=1)
        keep = (across > abs(ends - starts)[:, 2]) & self._is_seen((starts + ends) / 2)
        if not keep.any():
            raise InputError("no sharp edge shows on its face; check `facing`")
        self._edges, starts, ends, across = edges[keep], starts[keep], ends[keep], across[keep]
        self.center = np.average((starts + ends)[:, :2] / 2, axis=0, weights=across)
        counts = np.ceil(across / self._cell).astype(int) + 1
        lines = zip(starts, ends, counts, strict=True)
        self._outline = np.concatenate([np.linspace(*each) for each in lines])
        self._radius = float(np.linalg.norm(self._outline[:, :2] - self.center, axis=1).max())

    def _depth_at(self, points: Array) -> Array:
        cells = np.rint((points[..., :2] - self._low) / self._cell).astype(int)
        column, row = np.moveaxis(cells.clip(0, _CELLS - 1), -1, 0)
        return np.asarray(self._depths[row, column])

    def _is_seen(self, points: Array) -> np.ndarray:
        """The surface is at each point's own depth on some side of it."""
        beside = points[:, None] + 1.5 * self._cell * _ring(8)
        return np.asarray(
            (abs(self._depth_at(beside) - points[:, 2:]) < 2 * self._cell).any(axis=1)
        )

    def tip_center(self) -> Array:
        """The middle of what stands farthest forward."""
        front = self._outline[self._outline[:, 2] <= self._outline[:, 2].min() + self._radius / 10]
        low, high = front[:, :2].min(axis=0), front[:, :2].max(axis=0)
        return np.asarray((low + high) / 2)

    def symmetry(self, center: Array) -> int:
        outline = self._outline - (*center, 0)
        tree, tried = KDTree(outline), outline[:: max(1, len(outline) // 3000)]

        def repeats(angle: float) -> bool:
            gaps = tree.query(_turned(tried, angle), distance_upper_bound=self._radius / 50)[0]
            return bool(np.isinf(gaps).mean() < 0.002)

        if repeats(1.0) and repeats(0.1):
            raise InputError("its face is round, so no camera can tell how it is rolled")
        return next(n for n in range(MOST_SYMMETRY, 0, -1) if repeats(math.tau / n))

    def openness(self) -> Array:
        """For each triangle, the share of the sky that its smooth patch sees, from 0 to 1."""
        mesh = self._mesh
        patch = _components(
            mesh.face_adjacency[mesh.face_adjacency_angles < _CREASE_RAD], len(mesh.faces)
        )
        points = mesh.triangles_center + 1.5 * self._cell * mesh.face_normals
        horizon = np.zeros((len(points), 12))
        for reach in self._radius * np.geomspace(0.015, 1, 14):
            rise = points[:, 2:] - self._depth_at(points[:, None] + reach * _ring(12))
            horizon = np.maximum(horizon, rise / reach)
        sky = np.mean(1 / (1 + horizon**2), axis=1)
        area = mesh.area_faces
        return np.asarray((np.bincount(patch, sky * area) / np.bincount(patch, area))[patch])

    def keypoints(self, center: Array, symmetry: int) -> Array:
        """The best-spread set of corners and holes that lie in one plane."""
        found = self._landmarks()
        found = found[self._is_never_hidden(found, center)]
        planes = np.unique(np.round(found[:, 2] / (_FLAT * self._radius))) * _FLAT * self._radius
        flat = (found[abs(found[:, 2] - z) <= _FLAT * self._radius] for z in planes)
        sets = [self._spread(each - (*center, 0), symmetry) for each in flat]
        sets = [each for each in sets if len(each) >= _FEWEST]
        if not sets:
            raise InputError(
                f"no plane of its face has {_FEWEST} corners or small holes; "
                "check `facing`, or give `keypoints`"
            )
        best = max(sets, key=lambda each: np.linalg.det(len(each) * np.cov(each[:, :2].T)))
        return np.asarray(np.add(best, (*center, 0)))

    def _is_never_hidden(self, points: Array, center: Array) -> np.ndarray:
        """From any eye near the mating axis, as the foot of a wall is."""
        eyes = self._radius * (0.8 * _ring(6) - (0, 0, 3.3)) + (*center, 0)
        shares = np.linspace(0.01, 0.4, 60)[:, None, None, None]
        sight = points + shares * (eyes[:, None] - points)
        return np.asarray((self._depth_at(sight) > sight[..., 2]).all(axis=(0, 1)))

    def _landmarks(self) -> Array:
        vertices, edges = self._mesh.vertices, self._edges
        away = np.diff(vertices[edges], axis=1)[:, 0, :2]
        away /= np.linalg.norm(away, axis=1, keepdims=True)
        bend, count = (
            np.zeros((len(vertices), 2)),
            np.bincount(edges.ravel(), minlength=len(vertices)),
        )
        np.add.at(bend, edges.T.ravel(), np.concatenate([away, -away]))
        sharp = (count >= 2) & (np.linalg.norm(bend, axis=1) > 2 * math.sin(_CORNER_RAD / 2))
        loop, points = _components(edges, len(vertices)), []
        for label in np.unique(loop[edges[:, 0]]):
            members = loop == label
            low, high = vertices[members].min(axis=0), vertices[members].max(axis=0)
            size = (high - low) / self._radius
            if (
                (count[members] == 2).all()
                and size[:2].max() < 2 * _LARGEST_HOLE
                and size[2] < _FLAT
            ):
                points += [(low + high) / 2] * bool(size[:2].min() > 0.03)
            else:
                points += list(vertices[members & sharp])
        return np.reshape(points, (-1, 3))

    def _spread(self, points: Array, symmetry: int) -> Array:
        """Each next is the farthest from those taken. The symmetry's copies come with it."""
        reach = np.linalg.norm(points[:, :2], axis=1)
        taken, room = np.zeros((0, 3)), reach * (reach > 0.3 * reach.max(initial=0))
        while len(taken) < _WANTED and room.max(initial=0) > _APART * self._radius:
            chosen = points[room.argmax()]
            orbit = [_turned(chosen, math.tau * n / symmetry) for n in range(symmetry)]
            taken = np.vstack([taken, orbit])
            room = np.minimum(room, KDTree(taken).query(points)[0])
        return taken


def _ring(count: int) -> Array:
    angles = np.arange(count) * math.tau / count
    return np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])


def _turned(points: Array, angle: float) -> Array:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray(points @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def _components(pairs: np.ndarray, count: int) -> np.ndarray:
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


@compiled
def _nearest_depths(triangles: Array) -> Array:
    """An orthographic view along z of triangles whose x and y are in cells."""
    depths = np.full((_CELLS, _CELLS), np.inf)
    for a, b, c in triangles:
        area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
        if abs(area) < 1e-9:
            continue
        for y in range(math.ceil(min(a[1], b[1], c[1])), int(max(a[1], b[1], c[1])) + 1):
            for x in range(math.ceil(min(a[0], b[0], c[0])), int(max(a[0], b[0], c[0])) + 1):
                u = ((x - a[0]) * (c[1] - a[1]) - (y - a[1]) * (c[0] - a[0])) / area
                v = ((b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0])) / area
                if u >= 0 and v >= 0 and u + v <= 1:
                    depths[y, x] = min(depths[y, x], a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2]))
    return depths
