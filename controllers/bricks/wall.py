"""What the robot believes of its wall, and where it must stand and look to add to it.

The wall's frame L is on the floor at the start of its centre line, with x along it.
"""

import math
from dataclasses import dataclass

from ...assets.bricks.brick import HEIGHT_M, KINDS, PLATE_M
from ...assets.bricks.pattern import Pattern
from ...assets.bricks.surroundings import MAT_MARGIN_M
from ...assets.ur5 import WRIST_1_M
from ...core.level_pose import LevelPose

STATION_M = 0.75  # From the base's centre to the centre line of the bricks that it works on.
STANDOFF_M = 1.35  # From here it drives straight in, and to here it backs out.
GLANCES_M = (0.0, -0.15, 0.15, -0.4, 0.4)  # Along the wall, until what it measures from shows.
_ARM_ABSORBS_M, _ARM_ABSORBS_RAD = 0.07, math.radians(5)  # Of the base's error at its station.
_HIGH_STATION_M, _HIGH_LAYER = 0.69, 3  # The top layers are at the end of the arm's reach.
_LEAN_SHARE, _MOST_LEAN_M = 0.4, 0.3  # The base stands a little toward what it measures from.
_ASIDE_M = 0.15  # The camera aims this far from that, toward the place.


@dataclass(frozen=True)
class Reference:
    """What fixes a position along the wall: a laid brick's plate, or else an end of the mat."""

    point: LevelPose
    slot: int | None = None


def facing(point: complex, outward: complex, distance_m: float) -> LevelPose:
    """The base, `distance_m` out from a point, with that point in the plane of its arm."""
    return LevelPose(
        point + outward * complex(distance_m, WRIST_1_M),
        0.0,
        math.atan2(-outward.imag, -outward.real),
    )


def long_side(plate: LevelPose, toward: complex) -> complex:
    """The normal of a brick's long side that faces a point."""
    normal = 1j * plate.facing
    return normal * math.copysign(1, (normal.conjugate() * (toward - plate.xy)).real)


class Wall:
    def __init__(self, pattern: Pattern, joint_m: float) -> None:
        self.slots = pattern.slots(joint_m)
        self.length_m = pattern.length_m(joint_m)
        self.laid: dict[int, LevelPose] = {}  # By slot: where its plate is, as last measured.
        self.X_ML = LevelPose()

    def plate(self, slot: int) -> LevelPose:
        """Where the pattern wants a brick's plate."""
        return LevelPose(complex(self.slots[slot].x_m), (self.slots[slot].layer + 1) * HEIGHT_M)

    def distance(self, xy_L: complex) -> float:
        return abs(xy_L - min(max(xy_L.real, 0.0), self.length_m))

    def covered(self, slot: int, length_m: float = PLATE_M[0]) -> bool:
        """Whether a laid brick is over that much of the middle of a slot."""
        below = self.slots[slot]
        return any(
            above.layer > below.layer
            and abs(above.x_m - below.x_m) < (KINDS[above.color].length_m + length_m) / 2
            for above in map(self.slots.__getitem__, self.laid)
        )

    def references(self, slot: int) -> list[Reference]:
        """Those that can be seen from near a slot, nearest first."""
        place = self.plate(slot)
        found = [
            Reference(plate, other)
            for other, plate in self.laid.items()
            if other != slot and not self.covered(other)
        ]
        if self.slots[slot].layer == 0:
            ends = (-MAT_MARGIN_M, self.length_m + MAT_MARGIN_M)
            found += [Reference(LevelPose(complex(end))) for end in ends]
        return sorted(found, key=lambda reference: abs(reference.point.xy - place.xy))

    def station(self, slot: int, reference: Reference, side: float) -> LevelPose:
        """Where the base stands, on the side of the wall where y has the sign of `side`."""
        place, high = self.plate(slot).xy, self.slots[slot].layer >= _HIGH_LAYER
        most = _MOST_LEAN_M / (3 if high else 1)
        lean = min(max(_LEAN_SHARE * (reference.point.xy - place).real, -most), most)
        outward = complex(0, math.copysign(1, side))
        return facing(place + lean, outward, _HIGH_STATION_M if high else STATION_M)

    def aim(self, slot: int, reference: Reference) -> LevelPose:
        toward = (self.plate(slot).xy - reference.point.xy).real
        aside = _ASIDE_M / (3 if self.slots[slot].layer >= _HIGH_LAYER else 1)
        x = reference.point.xy.real + min(max(toward, -aside), aside)
        return LevelPose(complex(x), reference.point.z)


def backed_off(station: LevelPose) -> LevelPose:
    return station @ LevelPose(complex(STATION_M - STANDOFF_M))


def arm_absorbs(here: LevelPose, station: LevelPose) -> bool:
    return abs(here.xy - station.xy) < _ARM_ABSORBS_M and here.angle(station) < _ARM_ABSORBS_RAD
