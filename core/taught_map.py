"""A visual topological map, in the shape of its file.

There is no frame for the whole building. Each landmark has its own: level, with its origin where
the robot was when the view was taken, x ahead, y left and z up.
"""

import math
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from .level_pose import LevelPose, wrapped
from .settings import NonNegative, Number, Section
from .typed_file import suggestion

VERSION = 1
MAX_LANDMARKS, MAX_MANOEUVRES, MAX_LEGS = 200, 1000, 50
HEADER = """\
# Landmarks, and the manoeuvres between them. Each landmark's frame has its origin where the robot
# was when the view was taken: x ahead, y left, z up. A manoeuvre is in the frame of its `to`.
"""


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,31}", name):
        raise ValueError(f"{name[:40]!r} is not a name: use up to 32 letters, digits, - and _")
    return name


Name = Annotated[str, AfterValidator(checked_name)]
Metres = Annotated[Number, Field(ge=-200, le=200)]
Point = tuple[Metres, Metres, Metres]
Share = Annotated[Number, Field(ge=-1, le=2)]
Spot = tuple[Share, Share]


class Stance(Section):
    at_m: Point
    heading_deg: Annotated[Number, Field(ge=-360, le=360)]

    @classmethod
    def of(cls, pose: LevelPose) -> Self:
        x, y, z = (round(float(each), 3) + 0.0 for each in (pose.xy.real, pose.xy.imag, pose.z))
        return cls(at_m=(x, y, z), heading_deg=round(math.degrees(wrapped(pose.yaw)), 2) + 0.0)

    @property
    def pose(self) -> LevelPose:
        x, y, z = self.at_m
        return LevelPose(complex(x, y), z, math.radians(self.heading_deg))


class Landmark(Section):
    height_m: Annotated[Number, Field(ge=0.2, le=20)]
    """Of the robot above the floor, when the view was taken."""
    outline: tuple[Spot, Spot, Spot, Spot]
    """Its corners in the view, clockwise from the top left, as shares of the width and height."""
    corners_m: tuple[Point, Point, Point, Point]
    """The same corners in its frame."""

    @model_validator(mode="after")
    def _is_a_picture_ahead(self) -> Self:
        spots = [complex(*spot) for spot in self.outline]
        sides = [spots[(index + 1) % 4] - spots[index] for index in range(4)]
        if any((sides[index] * sides[index - 1].conjugate()).imag < 1e-4 for index in range(4)):
            raise ValueError("outline must go clockwise round an area, from its top left corner")
        if min(corner[0] for corner in self.corners_m) < 0.4:
            raise ValueError("corners_m must all be at least 0.4 m ahead")
        return self

    @property
    def centre(self) -> complex:
        return sum(complex(x, y) for x, y, _ in self.corners_m) / 4


class Manoeuvre(Section):
    source: Name = Field(alias="from")
    to: Name
    start: Stance
    """Where the view of `from` was taken."""
    legs: Annotated[tuple[Stance, ...], Field(min_length=1, max_length=MAX_LEGS)]
    """For each in turn: face its heading, then fly straight to it."""
    in_sight_m: NonNegative
    """Over this last part of the way, `to` was in sight. If it is not, the way is shut."""

    @property
    def leg_lengths_m(self) -> list[float]:
        stops = [self.start, *self.legs]
        return [math.dist(a.at_m, b.at_m) for a, b in zip(stops, self.legs, strict=False)]

    @property
    def blind_m(self) -> float:
        return max(0.0, sum(self.leg_lengths_m) - self.in_sight_m)


class RouteMap(Section):
    version: Literal[1]
    landmarks: Annotated[dict[Name, Landmark], Field(min_length=1, max_length=MAX_LANDMARKS)]
    manoeuvres: Annotated[tuple[Manoeuvre, ...], Field(max_length=MAX_MANOEUVRES)] = ()

    def loose_ends(self) -> dict[tuple[str | int, ...], str]:
        """By key, each end of a manoeuvre that is no landmark."""
        return {
            ("manoeuvres", index, key): f"no landmark {name!r} {suggestion(name, self.landmarks)}"
            for index, each in enumerate(self.manoeuvres)
            for key, name in (("from", each.source), ("to", each.to))
            if name not in self.landmarks
        }

    def layout(self) -> dict[str, LevelPose]:
        """Every landmark's frame in the first one's, for drawing. Errors add up along the way."""
        starts: dict[str, dict[str, LevelPose]] = {name: {} for name in self.landmarks}
        for each in self.manoeuvres:
            starts[each.to][each.source] = each.start.pose
            starts[each.source].setdefault(each.to, each.start.pose.inverse())
        placed: dict[str, LevelPose] = {}
        for root in self.landmarks:
            if root in placed:
                continue
            # A part that is joined to no other goes beside them.
            placed[root] = LevelPose(max((p.xy.real + 5 for p in placed.values()), default=0) + 0j)
            reached = [root]
            for name in reached:
                for other, pose in starts[name].items():
                    if other not in placed:
                        placed[other] = placed[name] @ pose
                        reached.append(other)
        return placed
