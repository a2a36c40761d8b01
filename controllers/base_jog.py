"""Turns an operator's twists into a wheeled base's velocity."""

import math
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.clock import to_s
from ..core.messages import BaseVelocity, Command, Message

_TOP = np.array([0.5, 0.5, math.radians(45)])  # Forward, left and turn.
_RAMP_S = 1.0


class BaseJog:
    """The twist is in the base's own axes, as a driver's would be."""

    def __init__(self, wiring: Any, name: str, last: Command | Message) -> None:
        self._largest_change = _TOP * to_s(wiring.period_ns) / _RAMP_S
        self._velocity: Array = np.zeros(3)
        if isinstance(last, BaseVelocity):
            self._velocity = np.array([last.forward_m_s, last.left_m_s, last.turn_rad_s])

    @property
    def at_rest(self) -> bool:
        return not self._velocity.any()

    def take(self, reading: Message) -> None:
        """A velocity needs no feedback."""

    def command(self, twist: Array, speed_scale: float, expires_ns: int) -> BaseVelocity:
        wanted = twist[[0, 1, 5]]
        wanted = wanted / max(1.0, np.abs(wanted / (_TOP * speed_scale)).max())
        change = self._largest_change
        self._velocity = np.clip(wanted, self._velocity - change, self._velocity + change)
        forward, left, turn = self._velocity.tolist()
        return BaseVelocity(
            expires_ns=expires_ns, forward_m_s=forward, left_m_s=left, turn_rad_s=turn
        )
