"""What the stages of a mobile robot report. B is its base, on the floor, and M its map."""

from dataclasses import dataclass
from typing import Literal

from .arrays import Array
from .level_pose import LevelPose
from .messages import Message


@dataclass(frozen=True, kw_only=True)
class Localisation(Message):
    """Where the base was when a frame was taken. M is where the base stood at the first frame."""

    # `coasting` is dead reckoning. While `lost`, the pose is the last one known.
    status: Literal["tracking", "coasting", "lost"]
    position_m: Array  # x and y.
    yaw_rad: float
    points_px: Array  # (n, 2): the features that agreed with the map.
    keyframes: int
    loops: int  # Closed so far.
    relocalisations: int

    @property
    def pose(self) -> LevelPose:
        return LevelPose(complex(*self.position_m.tolist()), 0.0, self.yaw_rad)


@dataclass(frozen=True, kw_only=True)
class ObstacleScan(Message):
    """A depth frame as a fan of rays along the floor, in B."""

    origin_m: Array  # x and y of the camera.
    bearings_rad: Array  # Evenly spaced, anticlockwise from forward.
    hit_m: Array  # To the nearest obstacle on each ray; 0 where there is none.
    free_m: Array  # How far each ray was seen to be free.
