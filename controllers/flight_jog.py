"""Turns an operator's twists into a multirotor's attitude and thrust."""

import math
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.clock import to_s
from ..core.constants import GRAVITY
from ..core.messages import AttitudeTarget, Command, FlightState, HoldPosition, Message
from ..core.thrust import tilt_for

_TOP_SPEED_M_S, _TOP_TURN_RAD_S = 1.0, math.radians(45)
_GAIN, _TRIM_GAIN = 3.0, 2.0  # Per second, and per second squared.
_MOST_TILT_RAD = math.radians(15)


class FlightJog:
    """Flies at a velocity and a yaw rate. At a twist of zero, the autopilot stops and holds."""

    def __init__(self, wiring: Any, name: str, last: Command | Message) -> None:
        self._period_s = to_s(wiring.period_ns)
        self._state: FlightState | None = None
        self._trim = np.zeros(3)
        self._yaw: float | None = None  # None while the autopilot has the aircraft.

    @property
    def at_rest(self) -> bool:
        return self._yaw is None

    def take(self, reading: Message) -> None:
        assert isinstance(reading, FlightState)
        self._state = reading

    def command(self, twist: Array, speed_scale: float, expires_ns: int) -> Command:
        if self._state is None or not twist[[0, 1, 2, 5]].any():
            self._yaw = None
            return HoldPosition(expires_ns=expires_ns)
        wanted = twist[:3] / max(1.0, math.hypot(*twist[:3]) / (_TOP_SPEED_M_S * speed_scale))
        error = wanted - self._state.velocity_m_s
        self._trim = np.clip(self._trim + _TRIM_GAIN * error * self._period_s, -2, 2)
        x, y, z = ((_GAIN * error + self._trim) / GRAVITY).tolist()
        yaw = float(self._state.attitude_rad[2]) if self._yaw is None else self._yaw
        yaw += min(max(float(twist[5]), -_TOP_TURN_RAD_S), _TOP_TURN_RAD_S) * self._period_s
        self._yaw = yaw
        roll, pitch, thrust = tilt_for(complex(x, y), 1 + z, yaw, _MOST_TILT_RAD)
        return AttitudeTarget(
            expires_ns=expires_ns, roll_rad=roll, pitch_rad=pitch, yaw_rad=yaw, thrust=thrust
        )
