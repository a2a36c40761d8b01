"""What the brick stage reports, and what a controller can ask of it. Light to import."""

from dataclasses import dataclass

from ...assets.bricks.brick import Color
from ...core.arrays import Array, Pose
from ...core.messages import Message, Request


@dataclass(frozen=True, kw_only=True)
class Plate:
    """Frames: C the camera; P the plate's centre, with x along it and z out of the brick.

    A half turn about z leaves a brick the same, so x is taken to point right in the image.
    """

    X_CP: Pose  # The plate's rectangle, fitted to its visible edges and its depths.
    X_CP_pca: Pose  # The paper's: the centroid and principal axes of the measured points.
    sigma: Array  # (6,): of X_CP along P's axes (m), then about them (rad).
    whole: bool  # Neither cut by the image's edge nor hidden.


@dataclass(frozen=True, kw_only=True)
class SeenBrick:
    color: Color
    score: float
    box_px: Array  # Left, top, right, bottom, of what is visible.
    centroid_px: Array
    area_px: int
    outline_px: Array  # (n, 2): the mask's convex hull, for display.
    p_C: Array | None = None  # The middle of its visible surface; None without depth.
    plate: Plate | None = None  # None unless enough of it shows to fix a pose.


@dataclass(frozen=True, kw_only=True)
class BrickSightings(Message):
    """The bricks in one frame, largest first. Sent for every frame."""

    image_px: tuple[int, int]  # The frame's width and height.
    bricks: tuple[SeenBrick, ...] = ()
    tracked: int | None = None  # Which of them is the one asked for; None if it is not seen.


@dataclass(frozen=True, kw_only=True)
class TrackBrick(Request):
    """Follow one brick of a recent `BrickSightings`, for as long as this request stands."""

    captured_ns: int  # Of those sightings.
    index: int
