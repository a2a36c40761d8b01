"""What a UR driver and its worker process say to each other, besides `playhead.Point`."""

from collections.abc import Sequence
from dataclasses import dataclass

SAFETY_MODES = {
    3: "a protective stop is active",
    4: "the controller is in recovery mode",
    5: "a safeguard stop is active",
    6: "the e-stop is pressed",
    7: "the e-stop is pressed",
}
RUNNING = 7  # Of the robot modes.
STOPPED, PLAYING = 1, 2  # Of the program's states.


@dataclass(frozen=True, kw_only=True)
class Watch:
    """The driver's first word."""

    host: str
    rate_hz: float


@dataclass(frozen=True, kw_only=True)
class Servo:
    """Replace the controller's program with ur-rtde's, and follow the points to come."""

    buffer_s: float
    watchdog_s: float
    lookahead_s: float
    gain: float


@dataclass(frozen=True)
class OpenOutputs:
    """Claim the controller's digital outputs, without changing any."""


@dataclass(frozen=True)
class Switch:
    bank: str
    output: int
    high: bool


@dataclass(frozen=True, kw_only=True)
class State:
    stamp_ns: int  # By the controller's clock.
    arrived_ns: int
    position_rad: Sequence[float]
    velocity_rad_s: Sequence[float]
    wrench: Sequence[float]
    outputs: int
    robot_mode: int
    safety_mode: int
    program_state: int
    speed_slider: float
    commands_sent: int  # So far, in case the worker never says its last word.

    @property
    def slowed(self) -> str | None:
        if self.speed_slider > 0.999:
            return None
        return f"the speed slider is at {self.speed_slider:.0%}; use limits.speed_scale instead"

    @property
    def trouble(self) -> str | None:
        if self.safety_mode not in (1, 2):  # Normal and reduced.
            return SAFETY_MODES.get(self.safety_mode, f"its safety mode is {self.safety_mode}")
        if self.robot_mode != RUNNING:
            return "the arm is not powered with its brakes released"
        return None


@dataclass(frozen=True)
class Ready:
    """A `Servo` or `OpenOutputs` has been carried out."""


@dataclass(frozen=True)
class Ended:
    """The worker's last word."""

    commands_sent: int
    reason: str | None
