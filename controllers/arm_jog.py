"""Turns an operator's twists into an arm's position stream."""

import math
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.clock import to_s
from ..core.messages import Command, JointState, JointTarget, Message
from .arm_motion import ArmMotion
from .mission import GiveUp

_TOP_SPEED = (0.25, math.radians(45))


class ArmJog:
    """Takes up from the stream's last point and speed, or from a reading of the resting arm."""

    def __init__(self, wiring: Any, name: str, last: Command | Message) -> None:
        assert isinstance(last, JointTarget | JointState)
        self._motion = ArmMotion(wiring.arms[name], last.position_rad, to_s(wiring.period_ns))
        self._motion.top_speed = _TOP_SPEED
        if isinstance(last, JointTarget):
            self._motion.velocity = last.velocity_rad_s

    @property
    def at_rest(self) -> bool:
        return self._motion.at_rest

    def take(self, reading: Message) -> None:
        """A position stream needs no feedback."""

    def command(self, twist: Array, speed_scale: float, expires_ns: int) -> JointTarget:
        motion = self._motion
        motion.speed_scale = speed_scale
        try:
            if twist.any():
                motion.at_twist(twist, np.zeros(3))
            else:
                motion.brake()
        except GiveUp:  # At a joint's limit; another direction may still be open.
            motion.brake()
        return JointTarget(
            expires_ns=expires_ns, position_rad=motion.q, velocity_rad_s=motion.velocity
        )
