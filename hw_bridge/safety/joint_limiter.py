"""Range, speed, acceleration and workspace limits on a stream of joint positions."""

import math
from typing import ClassVar

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_ns, to_s
from ...core.errors import InputError
from ...core.messages import Command, JointState, JointTarget, Message
from .limiter import GuardedDevice, Violation

# In a hold the controller may brake along its own path, under a ceiling on its speed. The ceiling
# stays level for long enough that the controller hears of the hold, then falls to zero.
HOLD_LEVEL_S = 0.06
HOLD_RAMP_S = 0.4


class JointLimiter:
    """Passes a stream that is within its limits untouched, and chases one that is not.

    Speeds and accelerations are differences of successive points. Limits scale all joints
    together, so a limited move keeps its direction. A point is let through only if braking from
    it would end inside the joint ranges and the workspace. The check that runs each period works
    on lists, which for six joints are several times faster than arrays.
    """

    enforces: ClassVar[tuple[str, ...]] = (
        "speed_scale",
        "acceleration_rad_s2",
        "joint_min_deg",
        "joint_max_deg",
        "workspace_min_m",
        "workspace_max_m",
    )

    def __init__(self, device: GuardedDevice, period_ns: int) -> None:
        assert device.arm is not None
        self._arm, limits = device.arm, device.limits
        self._period_ns, self._dt = period_ns, to_s(period_ns)
        self._acceleration = limits.joint_acceleration_rad_s2
        self._top_speed = self._arm.speed_rad_s * (limits.speed_scale or 1.0)
        self._top_speeds: list[float] = self._top_speed.tolist()
        lower = np.maximum(self._arm.lower_rad, self._radians(limits.joint_min_deg, -math.inf))
        upper = np.minimum(self._arm.upper_rad, self._radians(limits.joint_max_deg, math.inf))
        self._ranges: list[tuple[float, float]] = list(
            zip(lower.tolist(), upper.tolist(), strict=True)
        )
        self._box_min = np.array(limits.workspace_min_m or (-math.inf,) * 3)
        self._box_max = np.array(limits.workspace_max_m or (math.inf,) * 3)
        offsets = [*(joint.X_PJ for joint in self._arm.joints[1:]), self._arm.X_LT]
        reach_m = sum(float(np.linalg.norm(X[:3, 3])) for X in offsets)
        # The tool moves at most this far for each radian of distance in joint space.
        self._metres_per_rad = max(reach_m, 1e-9) * math.sqrt(len(lower))
        self._checked = [0.0] * len(lower)  # Every point within `_clear_rad` of it is in the box.
        self._clear_rad = -1.0
        self._position: list[float] | None = None  # The last point sent; at first, as measured.
        self._velocity = [0.0] * len(lower)
        self._streaming = False
        self._chased: Array | None = None  # The last target, while the output lags it.
        self._hold: tuple[int, float] | None = None  # Its start, and the share of top speed then.

    @property
    def at_rest(self) -> bool:
        return not any(self._velocity)

    def observe(self, reading: Message) -> None:
        if not self._streaming and isinstance(reading, JointState):
            self._position = reading.position_rad.tolist()

    def run(self, command: Command | None, now_ns: int) -> Command | None:
        self._hold = None
        return self._follow(command, now_ns, 1.0)

    def hold(self, command: Command | None, now_ns: int) -> Command | None:
        if self._hold is None:
            self._hold = now_ns, float(np.max(np.abs(self._velocity) / self._top_speed))
        since_ns, share = self._hold
        fallen = to_s(now_ns - since_ns - to_ns(HOLD_LEVEL_S)) / HOLD_RAMP_S
        return self._follow(command, now_ns, share * min(max(1.0 - fallen, 0.0), 1.0))

    def stop(self, now_ns: int) -> Command | None:
        if self._position is None or not self._streaming:
            return None
        self._velocity = self._reachable(np.zeros(len(self._velocity))).tolist()
        self._position = (self._position + np.array(self._velocity) * self._dt).tolist()
        return self._point(now_ns)

    def _follow(self, command: Command | None, now_ns: int, share: float) -> Command | None:
        if command is None or self._position is None:
            return self.stop(now_ns)  # The stream never has a gap, even at rest.
        shape = self._top_speed.shape
        if not isinstance(command, JointTarget):
            raise Violation(f"takes a JointTarget, not a {type(command).__name__}")
        position, stated = np.asarray(command.position_rad), np.asarray(command.velocity_rad_s)
        if position.shape != shape or stated.shape != shape:
            raise Violation(f"a command must have {shape[0]} positions and {shape[0]} velocities")
        target, speeds = position.tolist(), stated.tolist()
        if not math.isfinite(sum(target) + sum(speeds)):
            raise Violation("a command is not finite")
        dt, step = self._dt, self._acceleration * self._dt
        velocity = [(new - old) / dt for new, old in zip(target, self._position, strict=True)]
        rows = zip(velocity, self._velocity, speeds, self._top_speeds, strict=True)
        if self._chased is None and all(
            abs(new) <= top * share and abs(new - old) <= step and abs(new - said) <= step
            for new, old, said, top in rows
        ):
            self._commit(target, velocity)
            return command
        self._chase(position.astype(float), share)
        return self._point(now_ns)

    def _chase(self, target: Array, share: float) -> None:
        """Move with the target, and close the gap as fast as can be with no overshoot."""
        position, dt = np.array(self._position), self._dt
        # Far outside the ranges only the direction matters, and this keeps the sums finite.
        target = position + np.clip(target - position, -1e3, 1e3)
        before = target if self._chased is None else self._chased
        gap = before - position
        distance = float(np.max(np.abs(gap)))
        step = self._acceleration * dt / 2  # The other half is left for the target's own changes.
        closing = min(distance / dt, step * (math.sqrt(0.25 + 2 * distance / (step * dt)) - 0.5))
        wanted = (target - before) / dt + (gap * (closing / distance) if distance else 0.0)
        excess = float(np.max(np.abs(wanted) / self._top_speed))
        velocity = self._reachable(wanted * (share / excess) if excess > share else wanted)
        reached = position + velocity * dt
        self._commit(reached.tolist(), velocity.tolist())
        self._chased = None if np.max(np.abs(reached - target)) < 1e-12 else target

    def _reachable(self, wanted: Array) -> Array:
        """The velocity nearest to `wanted` that one period of acceleration allows."""
        change = wanted - self._velocity
        excess = float(np.max(np.abs(change))) / (self._acceleration * self._dt)
        return wanted if excess <= 1.0 else self._velocity + change / excess

    def _commit(self, position: list[float], velocity: list[float]) -> None:
        braking_s = max(map(abs, velocity)) / (2 * self._acceleration)
        rest = [angle + speed * braking_s for angle, speed in zip(position, velocity, strict=True)]
        for joint, angle, (lower, upper) in zip(self._arm.joints, rest, self._ranges, strict=True):
            if not lower <= angle <= upper:
                bound = math.degrees(lower if angle < lower else upper)
                raise Violation(f"joint {joint.name} would pass its limit of {bound:.1f}°")
        if math.dist(rest, self._checked) > self._clear_rad:
            p_BT = self._arm.forward(np.array(rest))[:3, 3]
            clearance_m = float(np.minimum(p_BT - self._box_min, self._box_max - p_BT).min())
            if clearance_m < 0.0:
                where = np.array2string(p_BT, precision=3)
                raise Violation(f"the tool would leave the workspace at {where} m")
            self._checked, self._clear_rad = rest, clearance_m / self._metres_per_rad
        self._position, self._velocity, self._streaming = position, velocity, True

    def _point(self, now_ns: int) -> JointTarget:
        return JointTarget(
            position_rad=np.array(self._position),
            velocity_rad_s=np.array(self._velocity),
            expires_ns=now_ns + 2 * self._period_ns,
        )

    def _radians(self, degrees: tuple[float, ...] | None, default: float) -> Array:
        count = len(self._arm.joints)
        if degrees is not None and len(degrees) != count:
            raise InputError(f"joint limits need {count} values, one a joint; got {len(degrees)}")
        return np.radians(degrees or (default,) * count)
