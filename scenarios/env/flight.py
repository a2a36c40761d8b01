"""The action and observations of a multirotor."""

import math

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_ns, to_s
from ...core.messages import AttitudeTarget, Command, Detections, FlightState, Message, SwingState
from .description import Values
from .senses import OLDEST_S, between

# What an action of 1 asks for: roll, pitch, and thrust above the hover's.
_FULL_SCALE = np.array([math.radians(30), math.radians(30), 0.7])
_COMMAND_LIFE_NS = to_ns(0.25)


class AttitudeStick:
    """Roll, pitch and thrust, at the first heading. Zeros ask for a level hover, which drifts."""

    size = 3

    def __init__(self) -> None:
        self.spaces = {
            "position_m": between(-100, 100, 3),
            "velocity_m_s": between(-10, 10, 3),
            "attitude_rad": between(-math.pi, math.pi, 3),
        }
        self._values: Values = {}
        self._yaw: float | None = None

    def take(self, message: Message) -> None:
        assert isinstance(message, FlightState)
        self._values = {name: getattr(message, name) for name in self.spaces}
        if self._yaw is None:
            self._yaw = float(message.attitude_rad[2])

    def values(self, now_ns: int) -> Values:
        return self._values

    def command(self, action: Array, now_ns: int) -> AttitudeTarget | None:
        if self._yaw is None:
            return None
        roll, pitch, lift = (action * _FULL_SCALE).tolist()
        return AttitudeTarget(
            expires_ns=now_ns + _COMMAND_LIFE_NS,
            roll_rad=roll,
            pitch_rad=pitch,
            yaw_rad=self._yaw,
            thrust=1 + lift,
        )

    def imitate(self, command: Command | None) -> Array:
        if not isinstance(command, AttitudeTarget):
            return np.zeros(3)
        action: Array = (command.roll_rad, command.pitch_rad, command.thrust - 1) / _FULL_SCALE
        return action


class SwingSense:
    def __init__(self) -> None:
        self.spaces = {"angles_rad": between(-math.pi / 2, math.pi / 2, 2)}
        self._values: Values = {}

    def take(self, message: Message) -> None:
        assert isinstance(message, SwingState)
        self._values = {"angles_rad": message.angles_rad}

    def values(self, now_ns: int) -> Values:
        return self._values


class DetectionSense:
    """The best box of the last frame that had one, from -1 to 1 across the frame."""

    def __init__(self) -> None:
        self.spaces = {
            "age_s": between(0, OLDEST_S),
            "box": between(-2, 2, 4),
            "score": between(0, 1),
        }
        self._found: Detections | None = None

    def take(self, message: Message) -> None:
        assert isinstance(message, Detections)
        if len(message.scores):
            self._found = message

    def values(self, now_ns: int) -> Values:
        if (found := self._found) is None:
            return {"age_s": OLDEST_S}
        half_px = (np.tile(found.image_px, 2) - 1) / 2
        box = found.boxes_px[0] / half_px - 1
        return {"age_s": to_s(now_ns - found.captured_ns), "box": box, "score": found.scores[0]}
