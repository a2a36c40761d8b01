"""An arm and a gripper as a policy meets them. Each is both a sense and an actuator."""

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_s
from ...core.kinematics import SerialArm
from ...core.messages import Command, GripperCommand, GripperState, JointState, JointTarget, Message
from ...hw_bridge.safety.limits import Limits
from .description import Values
from .senses import between

_COMMAND_LIFE_PERIODS = 5
_LIMIT_SHARE = 0.99  # Just inside the guard's limits, so that it passes the stream untouched.
_CATCH_UP_PER_S = 5.0
_SWITCH = 0.5


class VelocityArm:
    """The action is each joint's velocity as a share of `top_speed_rad_s`.

    It is ramped within the scenario's limits, and integrated into the stream that the arm takes.
    """

    def __init__(
        self, arm: SerialArm, limits: Limits | None, period_ns: int, top_speed_rad_s: float
    ) -> None:
        self.size = size = len(arm.joints)
        self.spaces = {
            "position_rad": between(arm.lower_rad, arm.upper_rad, size),
            "target_rad": between(arm.lower_rad, arm.upper_rad, size),
            "velocity": between(-1, 1, size),
        }
        limits = limits or Limits()
        self._period_ns, self._period_s = period_ns, to_s(period_ns)
        self._top_speed = top_speed_rad_s
        self._allowed_speed = arm.speed_rad_s * (limits.speed_scale or 1.0) * _LIMIT_SHARE
        self._largest_change = limits.joint_acceleration_rad_s2 * self._period_s * _LIMIT_SHARE
        self._measured: Array | None = None
        self._target: Array | None = None  # None until the first command.
        self._velocity: Array = np.zeros(size)

    def take(self, message: Message) -> None:
        assert isinstance(message, JointState)
        self._measured = message.position_rad

    def values(self, now_ns: int) -> Values:
        if self._measured is None:
            return {}
        return {
            "position_rad": self._measured,
            "target_rad": self._start,
            "velocity": self._velocity / self._top_speed,
        }

    @property
    def _start(self) -> Array | None:
        return self._measured if self._target is None else self._target

    def command(self, action: Array, now_ns: int) -> JointTarget | None:
        if (start := self._start) is None:
            return None
        # Each limit scales all joints together, so that a limited move keeps its direction.
        wanted = action * self._top_speed
        change = wanted / max(1.0, np.abs(wanted / self._allowed_speed).max()) - self._velocity
        change /= max(1.0, np.abs(change).max() / self._largest_change)
        self._velocity = self._velocity + change
        self._target = start + self._velocity * self._period_s
        return JointTarget(
            expires_ns=now_ns + _COMMAND_LIFE_PERIODS * self._period_ns,
            position_rad=self._target,
            velocity_rad_s=self._velocity,
        )

    def imitate(self, command: Command | None) -> Array:
        if not isinstance(command, JointTarget) or (start := self._start) is None:
            return np.zeros(self.size)
        gap = command.position_rad - command.velocity_rad_s * self._period_s - start
        action = (command.velocity_rad_s + _CATCH_UP_PER_S * gap) / self._top_speed
        return action / max(1.0, float(np.abs(action).max()))


class Jaws:
    """An action above 0.5 closes them and one below -0.5 opens them; between, they stay."""

    size = 1

    def __init__(self, period_ns: int) -> None:
        self.spaces = {name: between(0, 1) for name in ("closing", "gripped", "overloaded")}
        self.gripped = self._overloaded = self._closing = False
        self._period_ns = period_ns

    def take(self, message: Message) -> None:
        assert isinstance(message, GripperState)
        self.gripped, self._overloaded = message.gripped, message.overloaded

    def values(self, now_ns: int) -> Values:
        return {"closing": self._closing, "gripped": self.gripped, "overloaded": self._overloaded}

    def command(self, action: Array, now_ns: int) -> GripperCommand | None:
        if abs(action[0]) <= _SWITCH:
            return None
        self._closing = bool(action[0] > 0)
        expires_ns = now_ns + _COMMAND_LIFE_PERIODS * self._period_ns
        return GripperCommand(expires_ns=expires_ns, close=self._closing)

    def imitate(self, command: Command | None) -> Array:
        if not isinstance(command, GripperCommand):
            return np.zeros(1)
        return np.array([1.0 if command.close else -1.0])
