"""Speed, turn rate and acceleration limits on a wheeled base, holonomic or differential."""

import math
from typing import ClassVar

from ...core.clock import to_s
from ...core.messages import BaseVelocity, Command, Message
from .limiter import GuardedDevice, StandingCommand, Violation

_REST = (0.0, 0.0, 0.0)
_ROUNDING = 1 + 1e-9  # A controller that ramps at exactly the limit is left alone.


class BaseLimiter:
    """Limits scale the three speeds together, so a slowed or braking base keeps to its arc."""

    enforces: ClassVar[tuple[str, ...]] = (
        "speed_scale",
        "speed_m_s",
        "sideways_m_s",
        "turn_deg_s",
        "acceleration_m_s2",
        "turn_acceleration_deg_s2",
    )

    def __init__(self, device: GuardedDevice, period_ns: int) -> None:
        limits, scale = device.limits.for_kind("base"), device.limits.speed_scale or 1.0
        self._period_ns, dt = period_ns, to_s(period_ns)
        self._speed = scale * limits["speed_m_s"]
        self._sideways = scale * limits.get("sideways_m_s", math.inf)
        self._turn = scale * math.radians(limits["turn_deg_s"])
        self._speed_step = limits["acceleration_m_s2"] * dt
        self._turn_step = math.radians(limits["turn_acceleration_deg_s2"]) * dt
        self._standing = StandingCommand()
        self._velocity: tuple[float, float, float] | None = None  # The last that was sent.

    @property
    def at_rest(self) -> bool:
        return self._velocity in (None, _REST)

    def observe(self, reading: Message) -> None:
        pass

    def run(self, command: Command | None, now_ns: int) -> Command | None:
        command = self._standing.renew(command, now_ns)
        if command is None:
            return self.stop(now_ns)
        if not isinstance(command, BaseVelocity):
            raise Violation(f"takes a BaseVelocity, not a {type(command).__name__}")
        wanted = forward, left, turn = command.forward_m_s, command.left_m_s, command.turn_rad_s
        if not math.isfinite(abs(forward) + abs(left) + abs(turn)):
            raise Violation("a command is not finite")
        if left and not self._sideways:
            raise Violation("cannot move sideways")
        excess = max(
            math.hypot(forward, left) / self._speed,
            abs(turn) / self._turn,
            abs(left) / self._sideways if left else 0.0,
        )
        within = wanted if excess <= _ROUNDING else (forward / excess, left / excess, turn / excess)
        self._approach(within)
        return command if self._velocity is wanted else self._command(now_ns)

    def hold(self, command: Command | None, now_ns: int) -> Command | None:
        return self.stop(now_ns)

    def stop(self, now_ns: int) -> Command | None:
        """A base that we never drove is left alone. Any other is told to rest every period."""
        self._standing.forget()
        if self._velocity is None:
            return None
        self._approach(_REST)
        return self._command(now_ns)

    def _approach(self, wanted: tuple[float, float, float]) -> None:
        forward, left, turn = self._velocity or _REST
        ahead, aside, round_ = wanted[0] - forward, wanted[1] - left, wanted[2] - turn
        excess = max(math.hypot(ahead, aside) / self._speed_step, abs(round_) / self._turn_step)
        if excess > _ROUNDING:
            wanted = forward + ahead / excess, left + aside / excess, turn + round_ / excess
        self._velocity = wanted

    def _command(self, now_ns: int) -> BaseVelocity:
        forward, left, turn = self._velocity or _REST
        return BaseVelocity(
            forward_m_s=forward,
            left_m_s=left,
            turn_rad_s=turn,
            expires_ns=now_ns + 2 * self._period_ns,
        )
