"""The camera's renderer: colour, depth and instance masks, on one core."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array, Image, Pose
from ...core.errors import InputError
from ...core.lens import Lens
from .patches import empty_patches
from .rays import BLOCK, RayGrid
from .scene import Lighting, Scene
from .sensor import Sensor, load_film
from .shading import shade
from .shadows import NO_SHADOWS, cast_shadows
from .triangles import facing_triangles
from .visibility import CENTRE, EIGHT_ROOKS, find_fragments

__all__ = ["Picture", "Renderer", "Sensor"]

_SIDES_PX = range(16, 8193)


@dataclass(frozen=True, eq=False)
class Picture:
    """Depth and mask are exact at pixel centres: never blurred, averaged or noisy."""

    rgb: Image
    depth_m: NDArray[np.float32] | None = None  # z; 0 if empty, negative past a fisheye's 90°.
    mask: NDArray[np.int32] | None = None  # The item's instance; -1 if empty.


class Renderer:
    """Keeps nothing between frames, and may be called from several threads at once."""

    def __init__(self, lens: Lens, sensor: Sensor, *, shadows: bool, antialias: bool) -> None:
        if lens.width not in _SIDES_PX or lens.height not in _SIDES_PX:
            raise InputError(
                f"an image's sides must be {_SIDES_PX[0]} to {_SIDES_PX[-1]} pixels, "
                f"not {lens.width} x {lens.height}"
            )
        self.lens, self.sensor, self.shadows = lens, sensor, shadows
        self._grid = RayGrid(lens, EIGHT_ROOKS if antialias else CENTRE)

    def draw(
        self,
        scene: Scene,
        node_poses: Array,
        X_WC: Pose,
        lighting: Lighting,
        *,
        noise_seed: int = 0,
        depth: bool = False,
        mask: bool = False,
    ) -> Picture:
        """`node_poses` is (nodes, 4, 4), in the world. C has OpenCV's camera axes."""
        height, width, grid = self.lens.height, self.lens.width, self._grid
        X_WN, X_WC = np.ascontiguousarray(node_poses, float), np.ascontiguousarray(X_WC, float)
        if X_WN.size < 16 * scene.node_count or X_WC.shape != (4, 4):
            raise InputError(f"it takes 4 x 4 poses of the camera and of {scene.node_count} nodes")
        triangles, origins, X_CI = facing_triangles(
            scene, X_WN.reshape(-1, 4, 4), X_WC, grid.half_angle
        )
        fragments, depths, instances = find_fragments(grid, triangles, origins, depth or mask)
        shadows = NO_SHADOWS
        if self.shadows:
            R_SC = _sun_axes(lighting.to_sun) @ X_WC[:3, :3]
            # Bounded, so that neither a fisheye's map is coarse nor a telephoto's huge.
            focal_px = float(np.clip(self.lens.fx, max(width, height) / 2, 2 * max(width, height)))
            shadows = cast_shadows(scene, X_CI, R_SC, grid, focal_px, triangles, fragments)
        film = load_film(self.sensor, height, width, noise_seed, BLOCK)
        shade(
            grid.blocks,
            len(grid.samples) > 1,
            triangles,
            origins,
            fragments,
            scene.surfaces,
            X_CI,
            X_WC,
            lighting.table,
            shadows,
            empty_patches(),
            film,
        )
        return Picture(
            film.pixels,
            np.ascontiguousarray(depths[:height, :width]) if depth else None,
            np.ascontiguousarray(instances[:height, :width]) if mask else None,
        )


def _sun_axes(to_sun: Array) -> Array:
    """Rows x, y and z of a frame with z towards the sun and x level."""
    azimuth = np.arctan2(to_sun[1], to_sun[0])
    level = np.array((-np.sin(azimuth), np.cos(azimuth), 0.0))
    return np.array((level, np.cross(to_sun, level), to_sun))
