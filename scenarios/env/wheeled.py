"""The action and observations of a wheeled base."""

import math

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_ns
from ...core.messages import BaseVelocity, Command, Message, Odometry
from .description import Values
from .senses import between

_COMMAND_LIFE_NS = to_ns(0.25)


class BaseStick:
    """Forward speed, then leftward speed if the base is holonomic, then the rate of turn."""

    def __init__(self, speed_m_s: float, turn_rad_s: float, holonomic: bool) -> None:
        self._axes = [0, 1, 2] if holonomic else [0, 2]
        self._full_scale = np.array([speed_m_s, speed_m_s, turn_rad_s])[self._axes]
        self.size = len(self._axes)
        self.spaces = {
            "position_m": between(-100, 100, 2),
            "yaw_rad": between(-math.pi, math.pi),
            "velocity_m_s": between(-5, 5, 2),
            "turn_rad_s": between(-10, 10),
        }
        self._values: Values = {}

    def take(self, message: Message) -> None:
        assert isinstance(message, Odometry)
        self._values = {name: getattr(message, name) for name in self.spaces}

    def values(self, now_ns: int) -> Values:
        return self._values

    def command(self, action: Array, now_ns: int) -> BaseVelocity:
        twist = np.zeros(3)
        twist[self._axes] = action * self._full_scale
        forward, left, turn = twist.tolist()
        return BaseVelocity(
            expires_ns=now_ns + _COMMAND_LIFE_NS,
            forward_m_s=forward,
            left_m_s=left,
            turn_rad_s=turn,
        )

    def imitate(self, command: Command | None) -> Array:
        if not isinstance(command, BaseVelocity):
            return np.zeros(self.size)
        twist = np.array([command.forward_m_s, command.left_m_s, command.turn_rad_s])
        action: Array = twist[self._axes] / self._full_scale
        return action
