"""What the mission gives a position law, and what it gets back. Horizontal vectors are x + iy."""

import math
from typing import NamedTuple, Protocol

from ...assets.payload.datasheet import PIVOT_M
from ...core.clock import to_s
from ...core.messages import FlightState, SwingState
from ...core.thrust import to_world


class Measurement(NamedTuple):
    time_ns: int
    age_s: float  # When it was delivered.
    position: complex  # Of the aircraft.
    height: float
    velocity: complex
    climb: float
    lean: complex  # The thrust's horizontal part over its vertical one.
    swing: complex  # The horizontal part of the unit vector down the cable.
    yaw: float

    def payload(self, cable_m: float) -> complex:
        return self.position - PIVOT_M * self.lean + cable_m * self.swing


def measure(flight: FlightState, swing: SwingState) -> Measurement:
    (x, y, z), (u, v, w) = flight.position_m.tolist(), flight.velocity_m_s.tolist()
    attitude, (a, b) = flight.attitude_rad.tolist(), swing.angles_rad.tolist()
    thrust, upward = to_world(0j, 1.0, *attitude)
    sideways = complex(-math.sin(b), math.sin(a) * math.cos(b))
    cable, _ = to_world(sideways, -math.cos(a) * math.cos(b), *attitude)
    lean = thrust / max(upward, 0.1)
    return Measurement(
        flight.captured_ns,
        to_s(flight.delivered_ns - flight.captured_ns),
        complex(x, y),
        z,
        complex(u, v),
        w,
        lean,
        cable,
        attitude[2],
    )


class PositionLaw(Protocol):
    """Built at takeover from the first measurement, and holds the height that it had then."""

    def step(self, fresh: Measurement | None, setpoint: complex) -> tuple[complex, float]:
        """The thrust, sideways and upward, in hover thrusts, that takes the payload there."""
