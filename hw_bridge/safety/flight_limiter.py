"""Limits an aircraft's commands. Its safe state is a hover: nothing here can cut the motors."""

import math
from collections import deque
from dataclasses import replace
from typing import ClassVar

from ...core.clock import to_ns
from ...core.messages import AttitudeTarget, Command, FlightState, HoldPosition, Message
from .limiter import GuardedDevice, StandingCommand, Violation

LEAST_THRUST, MOST_THRUST = 0.5, 1.7  # Of the hover thrust.
MOST_HOLDS, HOLDS_WINDOW_S = 4, 5.0  # Each handover jolts a slung load, and many build a swing.
_HOLD_LIFE_NS = to_ns(0.5)


class FlightLimiter:
    enforces: ClassVar[tuple[str, ...]] = (
        "speed_scale",
        "tilt_deg",
        "speed_m_s",
        "workspace_min_m",
        "workspace_max_m",
    )

    def __init__(self, device: GuardedDevice, period_ns: int) -> None:
        self._limits, limits = device.limits, device.limits.for_kind("autopilot")
        self._tilt_rad = math.radians(limits["tilt_deg"])
        self._speed_m_s = limits["speed_m_s"]
        self._breach: str | None = None
        self._last: AttitudeTarget | None = None  # None while the autopilot has the aircraft.
        self._standing = StandingCommand()
        self._holds_ns: deque[int] = deque(maxlen=MOST_HOLDS)

    @property
    def at_rest(self) -> bool:
        return self._last is None

    def observe(self, reading: Message) -> None:
        assert isinstance(reading, FlightState)
        x, y, z = reading.position_m.tolist()
        self._breach = None
        if not self._limits.in_workspace((x, y, z)):
            self._breach = f"is outside its workspace, at ({x:.2f}, {y:.2f}, {z:.2f}) m"
        elif not math.hypot(*reading.velocity_m_s.tolist()) <= self._speed_m_s:
            self._breach = f"flies faster than {self._speed_m_s:g} m/s"

    def run(self, command: Command | None, now_ns: int) -> Command | None:
        command = self._standing.renew(command, now_ns)
        if command is None or isinstance(command, HoldPosition):
            return self.stop(now_ns)
        if not isinstance(command, AttitudeTarget):
            raise Violation(f"takes an AttitudeTarget, not a {type(command).__name__}")
        if not math.isfinite(
            command.roll_rad + command.pitch_rad + command.yaw_rad + command.thrust
        ):
            raise Violation("was sent a command that is not finite")
        if self._breach:
            raise Violation(self._breach)
        excess = math.hypot(command.roll_rad, command.pitch_rad) / self._tilt_rad
        if excess > 1:
            command = replace(
                command, roll_rad=command.roll_rad / excess, pitch_rad=command.pitch_rad / excess
            )
        if not LEAST_THRUST <= command.thrust <= MOST_THRUST:
            command = replace(command, thrust=min(max(command.thrust, LEAST_THRUST), MOST_THRUST))
        self._last = command
        return command

    def hold(self, command: Command | None, now_ns: int) -> Command | None:
        if self._last is not None:
            self._holds_ns.append(now_ns)
            recent = now_ns - self._holds_ns[0] <= to_ns(HOLDS_WINDOW_S)
            if recent and len(self._holds_ns) == MOST_HOLDS:
                raise Violation(f"was held {MOST_HOLDS} times in {HOLDS_WINDOW_S:g} s")
        return self.stop(now_ns)

    def stop(self, now_ns: int) -> Command | None:
        """Hands back once. An aircraft that we never took over is left to its pilot."""
        self._standing.forget()
        flying, self._last = self._last is not None, None
        return HoldPosition(expires_ns=now_ns + _HOLD_LIFE_NS) if flying else None
