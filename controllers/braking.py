"""How fast to close on a goal."""

import math


def closing_speed(distance: float, top_speed: float, braking: float, end_rate: float) -> float:
    """Full speed, then steady braking, then an exponential end at `end_rate` per second.

    v = sqrt(2 a d + k²) − k with k = a / end_rate, and the sign of the distance d. That is also
    the speed from which braking stops in time after a delay of 1 / end_rate.
    """
    knee = braking / end_rate
    speed = min(top_speed, math.sqrt(2 * braking * abs(distance) + knee**2) - knee)
    return math.copysign(speed, distance)
