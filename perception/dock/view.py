"""What one downward frame shows. Light to import."""

from dataclasses import dataclass

import numpy as np

from ...assets.dock.datasheet import IMAGE_PX
from ...core.arrays import Array
from ...core.messages import Message

KEYPOINTS = "keypoints"  # The stage.


@dataclass(frozen=True, kw_only=True)
class DockView(Message):
    """Sent for every frame. A keypoint is its x and y, and its expected error, all in pixels."""

    image_px: tuple[int, int]  # The frame's width and height.
    base_px: Array | None  # (4, 3): the robot's own base.
    other_bases_px: Array  # (n, 4, 3)
    docks_px: Array  # (n, 4, 3), best first.
    dock_scores: Array

    def centred(self, keypoints_px: Array) -> Array:
        """From the middle of the image, in the pixels of one as wide as the data sheet's."""
        width, height = self.image_px
        middle = np.array([(width - 1) / 2, (height - 1) / 2, 0.0])
        centred: Array = (keypoints_px - middle) * (IMAGE_PX[0] / width)
        return centred
