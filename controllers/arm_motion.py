"""Turns goals and twists into an arm's position stream, within speed and acceleration limits."""

import math

import numpy as np

from ..core.arrays import Array, Pose
from ..core.kinematics import SerialArm
from ..core.pose import difference, pose
from .braking import closing_speed
from .mission import GiveUp

_RAMP_S = 0.4  # From rest to the top speed.
_BRAKE_S = 0.5  # Longer than the ramp, so that there is always acceleration to spare.
_CLOSING_RATE = 14.0  # Per second, over the last few millimetres.
_JOINT_SPEED_SHARE = 0.45
_JOINT_ACCELERATION = 5.0  # rad/s^2


def closing_velocity(error: Array, seconds_away: float, gain: float = _CLOSING_RATE) -> Array:
    """Straight at the goal: full speed, then steady braking, then a quick exponential end."""
    share = closing_speed(seconds_away, 1.0, 1 / _BRAKE_S, gain)
    return error * (share / max(seconds_away, 1e-12))


class ArmMotion:
    """Holds the commanded joint state. Call one of its motions, or `brake`, once a period.

    A twist is that of a pivot fixed in the tool frame T, in base axes. Turning about the part,
    not the flange, is what keeps the part in view.
    """

    def __init__(self, arm: SerialArm, q: Array, period_s: float) -> None:
        self.arm = arm
        self.q = q
        self.velocity = np.zeros_like(q)
        self.twist = np.zeros(6)
        self.top_speed = (0.3, 0.8)  # m/s and rad/s.
        self.speed_scale = 1.0
        self._period_s = period_s

    @property
    def at_rest(self) -> bool:
        return not self.velocity.any()

    def to_pose(
        self,
        X_WT: Pose,
        pivot_T: Array,
        drift: Array,
        *,
        pace: float = 1.0,
        gain: float = _CLOSING_RATE,
    ) -> float:
        """Heads for a pose that moves at `drift`. Returns the time to it at top speed."""
        X_now, jacobian = self._pivot_state(pivot_T)
        error = difference(X_now, X_WT @ pose(pivot_T))
        away = self._in_top_speeds(error)
        # A slow move brakes as hard as a fast one, so it keeps its speed nearly to the end.
        wanted = closing_velocity(error, away, gain)
        wanted /= max(1.0, self._in_top_speeds(wanted) / (pace * self.speed_scale))
        wanted[:3] += drift
        self._follow(wanted, jacobian)
        return away

    def at_twist(self, twist: Array, pivot_T: Array) -> None:
        wanted = twist / max(1.0, self._in_top_speeds(twist) / self.speed_scale)
        self._follow(wanted, self._pivot_state(pivot_T)[1])

    def to_joints(self, q: Array, speed_rad_s: float) -> float:
        away = float(np.abs(q - self.q).max()) / speed_rad_s
        wanted = closing_velocity(q - self.q, away)
        wanted /= max(1.0, np.abs(wanted).max() / (speed_rad_s * self.speed_scale))
        self._integrate(self._ramped(wanted, speed_rad_s / _RAMP_S))
        self.twist = self.arm.forward_with_jacobian(self.q)[1] @ self.velocity
        return away

    def brake(self) -> None:
        before = np.abs(self.velocity).max()
        self.velocity = self._ramped(np.zeros_like(self.q), _JOINT_ACCELERATION / 2)
        self.twist = self.twist * (np.abs(self.velocity).max() / max(before, 1e-12))
        self.q = self.q + self.velocity * self._period_s

    def _in_top_speeds(self, twist: Array) -> float:
        x, y, z, u, v, w = twist.tolist()
        return max(math.hypot(x, y, z) / self.top_speed[0], math.hypot(u, v, w) / self.top_speed[1])

    def _pivot_state(self, pivot_T: Array) -> tuple[Pose, Array]:
        X_WT, jacobian = self.arm.forward_with_jacobian(self.q)
        x, y, z = lever = X_WT[:3, :3] @ pivot_T
        jacobian[:3] += np.array([[0, z, -y], [-z, 0, x], [y, -x, 0]]) @ jacobian[3:]
        X_WT[:3, 3] += lever
        return X_WT, jacobian

    def _follow(self, wanted: Array, jacobian: Array) -> None:
        present = jacobian @ self.velocity
        change = wanted - present
        self.twist = present + change / max(
            1.0, self._in_top_speeds(change) * _RAMP_S / self._period_s
        )
        damped = jacobian @ jacobian.T + 1e-5 * np.eye(6)
        velocity = jacobian.T @ np.linalg.solve(damped, self.twist)
        # One factor for all joints, so that limiting never bends the path.
        velocity /= max(1.0, (np.abs(velocity) / self.arm.speed_rad_s).max() / _JOINT_SPEED_SHARE)
        self._integrate(self._ramped(velocity, _JOINT_ACCELERATION))

    def _ramped(self, wanted: Array, acceleration: float) -> Array:
        change = wanted - self.velocity
        excess = np.abs(change).max() / (acceleration * self._period_s)
        return wanted if excess <= 1 else self.velocity + change / excess

    def _integrate(self, velocity: Array) -> None:
        q = self.q + velocity * self._period_s
        # Where `brake` would end.
        stop = q + velocity * np.abs(velocity).max() / _JOINT_ACCELERATION
        if ((stop < self.arm.lower_rad) | (stop > self.arm.upper_rad)).any():
            raise GiveUp("joint_limit")
        self.q, self.velocity = q, velocity
