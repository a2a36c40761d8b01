"""A goal view of a part, with what teaching and the drawings say about its geometry."""

from dataclasses import dataclass

from .arrays import Image, Pose
from .lens import Lens
from .pose import inverse


@dataclass(frozen=True, kw_only=True)
class TaughtView:
    """Frames: W the arm's base, T its tool, C the camera, P the part's mating frame."""

    camera: str
    image: Image
    X_WT: Pose  # When the image was taken.
    X_TP: Pose  # From the taught motion between this view and mating.
    X_TC_drawn: Pose

    @property
    def X_CP_drawn(self) -> Pose:
        return inverse(self.X_TC_drawn) @ self.X_TP

    @property
    def assumed_lens(self) -> Lens:
        height, width = self.image.shape[:2]
        return Lens.assumed(width, height)
