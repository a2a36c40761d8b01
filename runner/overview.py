"""Draws a world from outside, for people to watch. No sensor or controller sees it."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, Image
from ..core.lens import Lens
from ..core.pose import pose
from ..scenarios.presentation import Viewpoint
from ..sim.render.renderer import Renderer, Sensor
from ..sim.render.scene import Lighting, Scene

_UP = np.array([0.0, 0.0, 1.0])


class Overview:
    """Lit from over the viewer's shoulder, so that a run in the dark can be watched too."""

    def __init__(self, viewpoint: Viewpoint, width: int, height: int) -> None:
        focal = height / 2 / math.tan(math.radians(viewpoint.field_deg) / 2)
        lens = Lens(
            width=width, height=height, fx=focal, fy=focal, cx=(width - 1) / 2, cy=(height - 1) / 2
        )
        self._renderer = Renderer(lens, Sensor(), shadows=True, antialias=True)
        self._viewpoint = viewpoint
        forward = np.subtract(viewpoint.target, viewpoint.eye)
        forward /= np.linalg.norm(forward)
        right = np.cross(forward, _UP) if forward[:2].any() else np.array([1.0, 0.0, 0.0])
        right /= np.linalg.norm(right)
        self._R_WC = np.column_stack((right, np.cross(forward, right), forward))
        self._lighting = Lighting(
            direction=0.6 * right - forward + 0.6 * _UP,
            ambient=(0.38, 0.40, 0.45),
            ground=(0.32, 0.31, 0.29),
        )

    def draw(self, scene: Scene, node_poses: Array, shift: ArrayLike = (0.0, 0.0, 0.0)) -> Image:
        """`shift` moves the eye and its target together, as when following a body."""
        X_WC = pose(np.add(self._viewpoint.eye, shift), self._R_WC)
        return self._renderer.draw(scene, node_poses, X_WC, self._lighting).rgb
