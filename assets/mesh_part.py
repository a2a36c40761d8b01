"""Turns a user's mesh into a part, or into a tool's looks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree

from ..core.arrays import Array, Pose
from ..core.errors import InputError
from ..core.pose import inverse, pose, transform, turn_z
from ..core.typed_file import read_typed
from . import meshes
from .face_features import Face
from .mesh_file import read_mesh
from .mesh_settings import METRES, VERSION, FacedMesh, PartFile
from .part import Part
from .visual import Material, Visual

SMALLEST_M, LARGEST_M = 0.01, 0.3  # Across a face.
_GREY = (0.3, 0.3, 0.32)
# Cameras model no ambient occlusion, so recesses are darkened, in this many steps.
_SHADES = 5


@dataclass(frozen=True)
class Shape:
    """A mesh in its mating frame P: the face is at z = 0, with the body behind it along +z."""

    visuals: Sequence[Visual]
    bounds: Array  # (2, 3)
    radius: float  # Of the whole outline, about z.
    X_PM: Pose  # From the mesh's own numbers; it scales too.


@dataclass(frozen=True)
class MeshPart:
    part: Part
    shape: Shape
    settings: PartFile  # With all that was chosen filled in.

    def panel(self) -> Visual:
        """What it is mounted on. The texture is for a scene or a training frame to choose."""
        side = 7 * self.shape.radius
        plate = meshes.box((side, side, 0.01), (0, 0, self.shape.bounds[1, 2] + 0.005))
        blank = Material(color=(0.7, 0.7, 0.7), texture=np.zeros((1, 1, 3), np.uint8))
        return meshes.painted(blank, plate, tile_m=2 * side)


def read_part(path: Path) -> MeshPart:
    settings = read_typed(path, PartFile, version=VERSION)
    try:
        return mesh_part(settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def mesh_shape(settings: FacedMesh) -> Shape:
    return _analysed(settings, find_symmetry=False)[0]


def mesh_part(settings: PartFile) -> MeshPart:
    shape, face, center, symmetry = _analysed(settings, find_symmetry=settings.symmetry is None)
    symmetry = settings.symmetry or symmetry
    if settings.keypoints is None:
        points = face.keypoints(center, symmetry) - (*center, 0)
    else:
        points = transform(shape.X_PM, settings.keypoints)
        _check_keypoints(points, shape, symmetry)
    points = _in_order(points, shape.radius)
    points[:, 2] = points[:, 2].mean()
    in_mesh = (
        transform(np.linalg.inv(shape.X_PM).astype(float), [(0, 0, 0), *points]).round(7) + 0.0
    )
    origin, *keypoints = map(tuple, in_mesh.tolist())
    return MeshPart(
        part=Part(
            name=settings.name,
            visuals=shape.visuals,
            keypoints=points,
            symmetry=symmetry,
            face_radius=shape.radius,
        ),
        shape=shape,
        settings=settings.model_copy(
            update={"origin": origin, "symmetry": symmetry, "keypoints": tuple(keypoints)}
        ),
    )


def _analysed(settings: FacedMesh, *, find_symmetry: bool) -> tuple[Shape, Face, Array, int]:
    """Also the face, the origin's place in that, and the symmetry."""
    axes = np.eye(3)
    z = -float(settings.facing[0] + "1") * axes["xyz".index(settings.facing[1])]
    y = -axes[1] if settings.facing[1] == "z" else -axes[2]
    X_FM = pose(rotation=METRES[settings.unit] * np.array([np.cross(y, z), y, z]))
    pieces = read_mesh(settings.mesh, X_FM)
    whole = trimesh.util.concatenate([piece.mesh for piece in pieces])
    assert isinstance(whole, trimesh.Trimesh)
    if len(pieces) > 1:  # CAD programs export a piece for each face.
        whole.merge_vertices(digits_vertex=6)
    if not SMALLEST_M <= (size := whole.extents[:2].max()) <= LARGEST_M:
        raise InputError(
            f"{settings.mesh} is {1e3 * size:.4g} mm across, not {1e3 * SMALLEST_M:g} to "
            f"{1e3 * LARGEST_M:g}; is its unit really {settings.unit}?"
        )
    front = whole.bounds[0, 2]
    face = Face(meshes.moved(whole, pose((0, 0, -front))))
    stated = settings.origin and transform(X_FM, settings.origin)[:2]
    center = face.center if stated is None else np.asarray(stated)
    symmetry = face.symmetry(center) if find_symmetry else 1
    if stated is None and symmetry == 1 and (getattr(settings, "symmetry", None) or 1) == 1:
        center = face.tip_center()
    X_PF = inverse(pose((*center, front)))
    shades = np.ceil(_SHADES * face.openness() - 0.3).clip(1, _SHADES) / _SHADES
    ends, visuals = np.cumsum([len(piece.mesh.faces) for piece in pieces]), []
    for piece, own in zip(pieces, np.split(shades, ends[:-1]), strict=True):
        for shade in np.unique(own):
            r, g, b = shade**1.5 * np.array(settings.color or piece.color or _GREY)
            faces = trimesh.Trimesh(
                piece.mesh.vertices, piece.mesh.faces[own == shade], process=False
            )
            finish = Material(color=(r, g, b), specular=0.15 * shade**2, shininess=25)
            visuals.append(meshes.painted(finish, faces).moved(X_PF))
    radius = float(np.linalg.norm(whole.vertices[:, :2] - center, axis=1).max())
    return (
        Shape(visuals, transform(X_PF, whole.bounds), radius, X_PF @ X_FM),
        face,
        center,
        symmetry,
    )


def _check_keypoints(points: Array, shape: Shape, symmetry: int) -> None:
    slack, (low, high) = 0.02 * shape.radius, shape.bounds
    if ((points < low - slack) | (points > high + slack)).any():
        raise InputError("keypoints: one lies off the mesh; give them in the mesh's own numbers")
    if np.ptp(points[:, 2]) > slack:
        raise InputError("keypoints: should lie in one plane, square to `facing`")
    tree, spokes = KDTree(points), points[:, :2] - points[:, :2].mean(axis=0)
    if np.linalg.svd(spokes)[1][1] < 5 * slack or tree.query_pairs(2 * slack):
        raise InputError("keypoints: should be well apart, and not in one line")
    if tree.query(transform(turn_z(math.tau / symmetry), points))[0].max() > slack:
        raise InputError(
            f"keypoints: should repeat {symmetry} times about the origin, or set symmetry"
        )


def _in_order(points: Array, radius: float) -> Array:
    """By rising angle, so that a turn by the symmetry shifts their order."""
    reach = np.hypot(points[:, 0], points[:, 1]) / radius
    # The small terms settle ties, and keep a point that lies on the x axis off the seam.
    angles = (np.arctan2(points[:, 1], points[:, 0]) + 0.0123 + 0.01 * reach) % math.tau
    return points[np.argsort(angles)]
