"""What follows from a building's description: walls, viewing places and the ways between them."""

import cmath
import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...assets.homing import datasheet
from ...core.graphs import shortest_ways
from ...core.level_pose import LevelPose
from ...core.typed_file import suggestion

if TYPE_CHECKING:
    from .settings import Building, Door, Picture, Room

WALL_M = 0.05  # Each room's own, so a shared wall is twice as thick.
STANDOFF_M = 1.7  # From a landmark to where its view is taken.
_ON_WALL_M = 0.3
_CLEARANCE_M = 0.6
_THRESHOLD_M = 0.8  # A pilot lines up with a door this far before it.


@dataclass(frozen=True)
class Wall:
    """One side of a room. `along` is measured from its middle, to the left of one who faces it."""

    room: str
    middle: complex
    outward: complex
    half_m: float

    def local(self, spot: complex) -> tuple[float, float]:
        """How far a spot is beyond the wall, and how far along it."""
        offset = (spot - self.middle) / self.outward
        return offset.real, offset.imag

    def spot(self, beyond: float, along: float) -> complex:
        return self.middle + self.outward * complex(beyond, along)

    def holds(self, door: Door) -> bool:
        beyond, along = self.local(complex(*door.at_m))
        return abs(beyond) < 1e-3 and abs(along) + door.width_m / 2 <= self.half_m - WALL_M


@dataclass(frozen=True)
class Hung:
    room: str
    picture: LevelPose  # On the wall's face, with x into the wall.
    place: LevelPose  # From where it fills the middle of the image.


@dataclass(frozen=True)
class Way:
    source: str
    target: str
    via: tuple[LevelPose, ...] = ()
    door: int | None = None


class FloorPlan:
    """Raises ValueError, with the cause, for a building that cannot be built or taught."""

    def __init__(self, building: Building) -> None:
        self.building = building
        for (first, a), (second, b) in itertools.combinations(building.rooms.items(), 2):
            if all(
                a.min_m[i] < b.max_m[i] - 1e-6 and b.min_m[i] < a.max_m[i] - 1e-6 for i in (0, 1)
            ):
                raise ValueError(f"the rooms {first} and {second} overlap")
        self.walls = [wall for each in building.rooms.items() for wall in _walls_of(*each)]
        self.landmarks = {name: self._hang(name, each) for name, each in building.landmarks.items()}
        self.ways = [
            Way(source, target)
            for (source, a), (target, b) in itertools.permutations(self.landmarks.items(), 2)
            if a.room == b.room
        ]
        for index, door in enumerate(building.doors):
            self.ways += self._through(index, door)
        first = next(iter(self.landmarks))
        for name in sorted(self.landmarks.keys() - self.routes_from(first).keys()):
            raise ValueError(f"no doors lead from the landmark {first} to {name}")

    def routes_from(self, name: str, shut: Collection[int] = ()) -> dict[str, list[str]]:
        """By fewest edges."""
        edges = ((way.source, way.target, 1.0) for way in self.ways if way.door not in shut)
        return shortest_ways(edges, name)

    def edges_to_rooms(self, name: str) -> dict[str, int]:
        """To the nearest landmark of each room."""
        edges: dict[str, int] = {}
        for other, route in self.routes_from(name).items():
            edges.setdefault(self.landmarks[other].room, len(route) - 1)
        return edges

    def room_at(self, spot: complex, margin_m: float) -> str | None:
        for name in self.building.rooms:
            if all(w.local(spot)[0] <= -margin_m for w in self.walls if w.room == name):
                return name
        return None

    def _hang(self, name: str, picture: Picture) -> Hung:
        spot, half_m = complex(*picture.at_m), picture.size_m[0] / 2
        landmarks, original = self.building.landmarks, picture.shuffle_of
        if original is not None and (original not in landmarks or landmarks[original].shuffle_of):
            plain = [key for key, each in landmarks.items() if not each.shuffle_of]
            raise ValueError(
                f"{name} cannot be a shuffle of {original} {suggestion(original, plain)}"
            )
        near = [
            wall
            for wall in self.walls
            if -_ON_WALL_M <= wall.local(spot)[0] <= 1e-6
            and abs(wall.local(spot)[1]) + half_m <= wall.half_m - WALL_M
        ]
        if not near:
            raise ValueError(f"the landmark {name} is not wholly on any wall")
        if len(near) > 1:
            rooms = " and ".join(dict.fromkeys(wall.room for wall in near))
            raise ValueError(f"the landmark {name} is on a wall of {rooms}: move it 0.1 m into one")
        wall, along = near[0], near[0].local(spot)[1]
        for door in filter(wall.holds, self.building.doors):
            if abs(wall.local(complex(*door.at_m))[1] - along) < half_m + door.width_m / 2:
                raise ValueError(f"the landmark {name} hangs over a door")
        on_wall = LevelPose(wall.spot(-WALL_M, along), picture.height_m, cmath.phase(wall.outward))
        standoff_m = STANDOFF_M * max(1.0, picture.size_m[0] / 1.4, picture.size_m[1] / 0.6)
        rise_m = (standoff_m - datasheet.CAMERA_AHEAD_M) * math.tan(datasheet.VIEW_DIP_RAD)
        place = on_wall @ LevelPose(complex(-standoff_m), rise_m)
        if self.room_at(place.xy, _CLEARANCE_M) != wall.room:
            raise ValueError(
                f"the landmark {name} is viewed from {standoff_m:.1f} m in front of it, "
                f"which must be {_CLEARANCE_M} m clear of every wall"
            )
        return Hung(wall.room, on_wall, place)

    def _through(self, index: int, door: Door) -> Iterator[Way]:
        """Both ways between the landmarks that are best lined up with a door."""
        sides = [wall for wall in self.walls if wall.holds(door)]
        if len(sides) != 2:
            raise ValueError(f"doors[{index}] is not wholly on a wall that two rooms share")
        middle, ends = complex(*door.at_m), []
        for wall in sides:
            askew = {
                name: abs(((hung.place.xy - middle) / wall.outward).imag)
                + abs(hung.place.facing + wall.outward)
                for name, hung in self.landmarks.items()
                if hung.room == wall.room
            }
            if not askew:
                raise ValueError(f"the room {wall.room} has a door but no landmark")
            best = min(askew, key=askew.__getitem__)
            ends.append((best, wall, askew[best]))
        in_line = max(askew for _, _, askew in ends) < 0.05
        for (source, wall, _), (target, _, _) in (ends, ends[::-1]):
            gate = LevelPose(middle, self.landmarks[target].place.z, cmath.phase(wall.outward))
            via = [gate @ LevelPose(complex(x)) for x in (-_THRESHOLD_M, _THRESHOLD_M)]
            yield Way(source, target, () if in_line else tuple(via), index)


def _walls_of(name: str, room: Room) -> list[Wall]:
    low, high = complex(*room.min_m), complex(*room.max_m)
    middle, half = (low + high) / 2, (high - low) / 2
    return [
        Wall(name, middle + outward * reach, outward, half_m)
        for axis, reach, half_m in ((1 + 0j, half.real, half.imag), (1j, half.imag, half.real))
        for outward in (axis, -axis)
    ]
