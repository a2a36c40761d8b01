"""What a wrist frame shows, in the base's frame B."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...assets.bricks.brick import HEIGHT_M, Color
from ...assets.bricks.datasheet import WRIST_LENS
from ...core.arrays import Array, Pose
from ...core.level_matrix import level_of
from ...core.level_pose import LevelPose
from ...core.pose import transform
from ...perception.bricks.messages import BrickSightings, SeenBrick
from ...perception.bricks.site_messages import MatEdges

Points = NDArray[np.complex128]  # On the floor, as x + iy.

_STEEPEST_RAD = math.radians(14)  # A plate that leans more is not on top of a usable brick.
_FARTHEST_M = 12.0
_WELL_INSIDE_PX = 50.0
_MAT_TOP_M = 0.001


@dataclass(frozen=True)
class SeenPlate:
    color: Color
    pose: LevelPose  # Its centre, and the heading of its length, which a half turn leaves alike.
    sigma_m: float
    sigma_rad: float


def half_turns_off(yaw: float, toward: float = 0.0) -> float:
    """Of a brick's two headings, the one nearer to `toward`."""
    return toward + math.remainder(yaw - toward, math.pi)


@dataclass(frozen=True)
class View:
    """Frames: O odometry's, B the base and C the camera, all at the time of the frame."""

    X_OB: LevelPose
    X_BC: Pose
    sightings: BrickSightings
    by_pca: bool  # Plates are the paper's plain PCA, so only whole ones count.

    @cached_property
    def plates(self) -> list[SeenPlate]:
        return [plate for seen in self.sightings.bricks if (plate := self.plate_of(seen))]

    def plate_of(self, seen: SeenBrick) -> SeenPlate | None:
        if seen.plate is None or (self.by_pca and not seen.plate.whole):
            return None
        X_BP = self.X_BC @ (seen.plate.X_CP_pca if self.by_pca else seen.plate.X_CP)
        if X_BP[2, 2] < math.cos(_STEEPEST_RAD):
            return None
        sigma = seen.plate.sigma.tolist()
        return SeenPlate(seen.color, level_of(X_BP), max(sigma[:2]), sigma[5])

    def place_of(self, seen: SeenBrick) -> LevelPose:
        """Roughly where a brick is. Without depth, it is taken to lie on the floor."""
        if seen.p_C is not None:
            x, y, z = transform(self.X_BC, seen.p_C).tolist()
        else:
            ray = self.X_BC[:3, :3] @ WRIST_LENS.rays(seen.centroid_px)
            drop = self.X_BC[2, 3] - HEIGHT_M
            x, y, z = (self.X_BC[:3, 3] + ray * drop / max(-ray[2], drop / _FARTHEST_M)).tolist()
        return LevelPose(complex(x, y), z)

    def pixel_of(self, point: LevelPose, margin_px: float) -> tuple[float, float] | None:
        """None unless it is at least that far inside the picture."""
        offset = np.array([point.xy.real, point.xy.imag, point.z]) - self.X_BC[:3, 3]
        x, y, z = (offset @ self.X_BC[:3, :3]).tolist()
        lens = WRIST_LENS
        u, v = x * lens.fx / max(z, 1e-9), y * lens.fy / max(z, 1e-9)
        inside = abs(u) < lens.cx - margin_px and abs(v) < lens.cy - margin_px
        return (lens.cx + u, lens.cy + v) if inside else None

    def rules_out(self, plate: LevelPose) -> bool:
        """Whether a plate would have shown there. Not within a brick whose own was not made out."""
        if (pixel := self.pixel_of(plate, _WELL_INSIDE_PX)) is None:
            return False
        return not any(
            seen.plate is None
            and (seen.box_px[:2] < pixel).all()
            and (pixel < seen.box_px[2:]).all()
            for seen in self.sightings.bricks
        )


@dataclass(frozen=True)
class Edges:
    """The mat's, in B."""

    points: Points
    normals: Points  # Outward.


def edges_on_floor(edges: MatEdges, X_BC: Pose) -> Edges:
    def lowered(pixels: Array) -> Points:
        rays = WRIST_LENS.rays(pixels) @ X_BC[:3, :3].T
        reach = (X_BC[2, 3] - _MAT_TOP_M) / np.maximum(-rays[:, 2], 1e-3)
        points: Points = (X_BC[:2, 3] + rays[:, :2] * reach[:, None]) @ np.array([1, 1j])
        return points

    points = lowered(edges.points_px)
    along = lowered(edges.points_px + edges.outward_px[:, ::-1] * (1, -1)) - points
    return Edges(points, -1j * along / np.maximum(np.abs(along), 1e-9))
