"""Where loose bricks have been seen, in the map's frame M."""

import math
from dataclasses import dataclass

from ...assets.bricks.brick import HEIGHT_M, Color
from ...core.level_pose import LevelPose
from .views import View
from .wall import Wall

_PLATE_RANGE_M = 3.2  # From the base. Farther plates are too few pixels to give a heading.
_PLATE_SIGMA_M, _PLATE_SIGMA_RAD = 0.04, math.radians(6)
_SAME_STACK_M = 0.2
_MISSES = 3  # A plate is forgotten when it should have shown in so many frames running.
_HIGHEST_M = 1.0
_WALL_M, _WALL_AFAR_M = 0.35, 1.5  # What is nearer than this to the wall's line is part of it.
_DEAD_END_M = 0.8


@dataclass
class Known:
    color: Color
    pose: LevelPose
    has_plate: bool  # Then the pose is its plate's. Otherwise it is only somewhere near.
    sightings: int = 1
    misses: int = 0


class Piles:
    def __init__(self, wall: Wall) -> None:
        self._wall = wall
        self._known: list[Known] = []
        self._dead_ends: list[tuple[Color, complex]] = []

    def observe(self, view: View, X_MB: LevelPose) -> None:
        X_BM = X_MB.inverse()
        for known in self._known:
            there = X_BM @ known.pose
            if abs(there.xy) < _PLATE_RANGE_M - 0.5 and view.pixel_of(there, 25):
                known.misses += 1
        for seen in view.sightings.bricks:
            plate = view.plate_of(seen)
            if (
                plate is not None
                and abs(plate.pose.xy) < _PLATE_RANGE_M
                and plate.sigma_m < _PLATE_SIGMA_M
                and plate.sigma_rad < _PLATE_SIGMA_RAD
            ):
                self._note(Known(seen.color, X_MB @ plate.pose, True), _SAME_STACK_M)
            else:
                place = view.place_of(seen)
                self._note(Known(seen.color, X_MB @ place, False), 0.3 + 0.12 * abs(place.xy))
        self._known = [known for known in self._known if known.misses < _MISSES]

    def _note(self, new: Known, same_within_m: float) -> None:
        from_wall_m = self._wall.distance((self._wall.X_ML.inverse() @ new.pose).xy)
        if from_wall_m < (_WALL_M if new.has_plate else _WALL_AFAR_M) or new.pose.z > _HIGHEST_M:
            return
        if any(
            color == new.color and abs(xy - new.pose.xy) < _DEAD_END_M and not new.has_plate
            for color, xy in self._dead_ends
        ):
            return
        for known in self._known:
            alike = (known.color, known.has_plate) == (new.color, new.has_plate)
            if alike and abs(known.pose.xy - new.pose.xy) < same_within_m:
                known.pose, known.sightings, known.misses = new.pose, known.sightings + 1, 0
                return
        self._known.append(new)

    def choose(self, color: Color | None, xy: complex, before: Known | None = None) -> Known | None:
        """The best to go for from `xy`, of any colour if None. It is slow to change its mind."""
        candidates = [
            known for known in self._known if color in (known.color, None) and known.sightings > 1
        ]
        return min(
            candidates,
            key=lambda known: (
                abs(known.pose.xy - xy)
                - 20.0 * known.has_plate
                - 1.0 * (known is before)
                - 0.1 * min(known.sightings, 5)
            ),
            default=None,
        )

    def taken(self, plate: LevelPose) -> None:
        """Uncovers the brick beneath, if the stack was more than one high."""
        for known in self._known[:]:
            if known.has_plate and abs(known.pose.xy - plate.xy) < _SAME_STACK_M:
                known.pose = plate._replace(z=plate.z - HEIGHT_M)
                if known.pose.z < 0.75 * HEIGHT_M:
                    self._known.remove(known)

    def give_up_on(self, target: Known) -> None:
        """Nothing that can be picked up was there: a false sighting, or a brick on its side."""
        self._dead_ends.append((target.color, target.pose.xy))
        self._known = [
            known
            for known in self._known
            if known is not target
            and (
                known.has_plate
                or known.color != target.color
                or abs(known.pose.xy - target.pose.xy) > _DEAD_END_M
            )
        ]

    def forgive(self) -> None:
        self._dead_ends.clear()
