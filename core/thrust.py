"""Between a multirotor's attitude and its thrust vector. A horizontal vector is x + iy."""

import cmath
import math


def tilt_for(
    sideways: complex, upward: float, yaw_rad: float, most_tilt_rad: float
) -> tuple[float, float, float]:
    """The roll, pitch and size that give this thrust. Past the most tilt, height comes first."""
    upward = max(upward, 1e-6)
    room = upward * math.tan(most_tilt_rad)
    if abs(sideways) > room:
        sideways *= room / abs(sideways)
    ahead = sideways * cmath.exp(-1j * yaw_rad)
    size = math.hypot(abs(ahead), upward)
    return -math.asin(ahead.imag / size), math.atan2(ahead.real, upward), size


def to_world(
    sideways: complex, upward: float, roll: float, pitch: float, yaw: float
) -> tuple[complex, float]:
    """A vector in the body's axes, in the world's."""
    rolled = complex(sideways.imag, upward) * cmath.exp(1j * roll)
    pitched = complex(rolled.imag, sideways.real) * cmath.exp(1j * pitch)
    return complex(pitched.imag, rolled.real) * cmath.exp(1j * yaw), pitched.real
