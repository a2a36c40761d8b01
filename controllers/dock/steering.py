"""Steering laws for a differential drive, in the dock's frame. Each gives a speed and a turn rate.

The last stretch follows the field  heading = -atan(3 y / gap),  whose paths are y = c gap^3: they
meet the dock's axis with no offset, slope or curvature.
"""

import cmath
import math
from dataclasses import dataclass

from ...assets.dock.datasheet import NOSE_M
from ...core.level_pose import LevelPose, wrapped

ACCELERATION_M_S2, TURN_ACCELERATION_RAD_S2 = 0.6, 2.5
_HEADING_GAIN = 3.5  # Per second.
_BRAKING = 0.6  # The share of the accelerations that stopping plans on.
_FIELD_ENDS_M = 0.12  # From this gap on, the heading counts for more than the offset.
_CLOSING_RATE = 1.0  # The gap's, per second, down to the speed of contact.
_CREEP_M = 0.01  # The stretch before the pins that is driven at that speed.
_STOPPING_RATE, _LAST_M_S = 2.0, 0.008
_SWERVE_RAD = 0.6  # Pointing this far from its way, the robot turns on the spot.

Twist = tuple[float, float]


@dataclass(frozen=True)
class Pace:
    cruise_m_s: float
    turn_rad_s: float
    contact_m_s: float


def gap_m(X_DB: LevelPose) -> float:
    """From the pads to the tips of the pins, for a robot that is square to the dock."""
    return -X_DB.xy.real - NOSE_M


def in_funnel(X_DB: LevelPose, slack: float = 1.0) -> bool:
    """Whether the field can bring the robot onto the pins from here."""
    gap = max(gap_m(X_DB), 0.0)
    return abs(X_DB.xy.imag) < slack * (0.01 + min(0.5 * gap**2, 0.2 * gap))


def field_heading(X_DB: LevelPose) -> float:
    gap = gap_m(X_DB)
    fading = min(max(gap / _FIELD_ENDS_M, 0.0), 1.0)
    return -fading * math.atan(3 * X_DB.xy.imag / max(gap, _FIELD_ENDS_M))


def turn_to(heading: float, X_DB: LevelPose, pace: Pace) -> float:
    error = wrapped(heading - X_DB.yaw)
    stoppable = math.sqrt(2 * _BRAKING * TURN_ACCELERATION_RAD_S2 * abs(error))
    return math.copysign(min(_HEADING_GAIN * abs(error), stoppable, pace.turn_rad_s), error)


def drive_to(goal: complex, X_DB: LevelPose, pace: Pace) -> Twist:
    distance, heading = cmath.polar(goal - X_DB.xy)
    speed = min(pace.cruise_m_s, math.sqrt(2 * _BRAKING * ACCELERATION_M_S2 * distance))
    return speed * _pointing(heading, X_DB), turn_to(heading, X_DB, pace)


def follow_field(X_DB: LevelPose, pace: Pace, left_m: float) -> Twist:
    """`left_m` is the way to where it will stop. It gets there so slowly that lag does no harm."""
    closing = pace.contact_m_s + _CLOSING_RATE * max(gap_m(X_DB) - _CREEP_M, 0.0)
    speed = min(closing, max(0.7 * pace.cruise_m_s, pace.contact_m_s))
    speed = min(speed, max(_STOPPING_RATE * left_m, _LAST_M_S))
    speed *= _pointing(field_heading(X_DB), X_DB)
    # Aiming by where the robot will be makes up for the heading loop's lag.
    ahead = X_DB @ LevelPose(complex(speed / _HEADING_GAIN))
    return speed, turn_to(field_heading(ahead), X_DB, pace)


def _pointing(heading: float, X_DB: LevelPose) -> float:
    return max(1 - (wrapped(heading - X_DB.yaw) / _SWERVE_RAD) ** 2, 0.0)
