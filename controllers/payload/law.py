"""What the mission gives a position law, and what it gets back. Horizontal vectors are x + iy."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from ...assets.payload.datasheet import PIVOT_M
from ...core.clock import to_ns
from ...core.messages import FlightState, SwingState
from ...core.thrust import to_world

_TOGETHER_NS = to_ns(0.009)


class Measurement(NamedTuple):
    time_ns: int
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
        complex(x, y),
        z,
        complex(u, v),
        w,
        lean,
        cable,
        attitude[2],
    )


class Pairing:
    """Joins each of the autopilot's reports to the swing reading nearest to it in time."""

    def __init__(self) -> None:
        self.flights: deque[FlightState] = deque(maxlen=32)  # Waiting for their swing readings.
        self.swings: deque[SwingState] = deque(maxlen=32)

    def ready(self) -> Iterator[Measurement]:
        flights, swings = self.flights, self.swings
        while flights and swings and swings[-1].captured_ns > flights[0].captured_ns - _TOGETHER_NS:
            flight = flights.popleft()
            while (
                len(swings) > 1
                and swings[0].captured_ns + swings[1].captured_ns < 2 * flight.captured_ns
            ):
                swings.popleft()
            yield measure(flight, swings[0])


class PositionLaw(Protocol):
    """Built at takeover from the first measurement, and holds the height that it had then."""

    def see(self, measurement: Measurement) -> None: ...

    def step(self, now_ns: int, setpoint: complex) -> tuple[complex, float]:
        """The thrust, sideways and upward, in hover thrusts, that takes the payload there."""
