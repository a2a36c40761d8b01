"""Turns an operator's twists into the tilt of a drone that keeps its own height."""

import math
from typing import Any

from ..core.arrays import Array
from ..core.constants import GRAVITY
from ..core.messages import Command, DroneState, HoldPosition, Message, TiltTarget

_TOP_SPEED_M_S, _TOP_CLIMB_M_S, _TOP_TURN_RAD_S = 0.7, 0.3, math.radians(45)
_GAIN, _DRAG = 2.0, 0.6  # Per second.
_STILL_M_S = 0.1


class DroneJog:
    """It knows no world axes, so twists are its own: forward, left and up. At zero it hovers."""

    def __init__(self, wiring: Any, name: str, last: Command | Message) -> None:
        self._velocity = 0j
        self._driven = False

    @property
    def at_rest(self) -> bool:
        return not self._driven and abs(self._velocity) < _STILL_M_S

    def take(self, reading: Message) -> None:
        assert isinstance(reading, DroneState)
        self._velocity = complex(*reading.velocity_m_s[:2])

    def command(self, twist: Array, speed_scale: float, expires_ns: int) -> Command:
        forward, left, up, _, _, turn = twist.tolist()
        self._driven = any((forward, left, up, turn))
        if not self._driven:
            return HoldPosition(expires_ns=expires_ns)
        wanted = complex(forward, left)
        wanted /= max(1.0, abs(wanted) / (_TOP_SPEED_M_S * speed_scale))
        tilt = (_GAIN * (wanted - self._velocity) + _DRAG * wanted) / GRAVITY
        return TiltTarget(
            expires_ns=expires_ns,
            roll_rad=-tilt.imag,
            pitch_rad=tilt.real,
            climb_m_s=min(max(up, -_TOP_CLIMB_M_S), _TOP_CLIMB_M_S),
            turn_rad_s=min(max(turn, -_TOP_TURN_RAD_S), _TOP_TURN_RAD_S),
        )
