"""Limits a drone that keeps its own height. A stop hovers, then lands; nothing cuts the motors."""

import math
from typing import ClassVar

from ...core.clock import to_ns
from ...core.messages import Command, DroneState, HoldPosition, Land, Message, TakeOff, TiltTarget
from .limiter import GuardedDevice, StandingCommand, Violation

COAST_S = 1.25  # A climb dies away with about this time constant.
CEILING_GAIN = 1.0  # The climb allowed, in m/s, for each metre of headroom.
CEILING_MARGIN_M = 0.5  # This far above the ceiling, the limit has failed.
LEAST_HOVER_NS, MOST_HOVER_NS = to_ns(1.0), to_ns(3.0)
STILL_M_S = 0.15  # Slow enough to land.
PROOF_NS = to_ns(0.5)  # An earlier "landed" may predate a take-off that was on its way.
LANDING_NS = to_ns(12.0)  # With no word of a landing, it is asked for during this long.
_LIFE_NS = to_ns(0.5)


class DroneLimiter:
    enforces: ClassVar[tuple[str, ...]] = (
        "speed_scale",
        "tilt_deg",
        "climb_m_s",
        "turn_deg_s",
        "ceiling_m",
        "speed_m_s",
    )

    def __init__(self, device: GuardedDevice, period_ns: int) -> None:
        limits = device.limits.for_kind("drone")
        self._tilt_rad = math.radians(limits["tilt_deg"])
        self._turn_rad_s = math.radians(limits["turn_deg_s"])
        self._climb_m_s = self._allowed_climb_m_s = limits["climb_m_s"]
        self._ceiling_m, self._top_speed_m_s = limits["ceiling_m"], limits["speed_m_s"]
        self._standing = StandingCommand()
        self._state: DroneState | None = None
        self._speed_m_s = 0.0
        self._breach: str | None = None
        self._sent: Command | None = None  # None while the drone is not ours to land.
        self._stopping_ns: int | None = None
        self._landing_ns: int | None = None

    @property
    def at_rest(self) -> bool:
        return self._sent is None

    def observe(self, reading: Message) -> None:
        assert isinstance(reading, DroneState)
        forward, left, up = reading.velocity_m_s.tolist()
        self._state, self._speed_m_s = reading, math.hypot(forward, left)
        headroom_m = self._ceiling_m - reading.height_m - COAST_S * max(up, 0.0)
        self._allowed_climb_m_s = min(self._climb_m_s, CEILING_GAIN * headroom_m)
        self._breach = None
        if reading.phase == "emergency":
            self._breach = "is in its emergency state, with its motors off"
        elif not reading.height_m <= self._ceiling_m + CEILING_MARGIN_M:
            self._breach = f"is above its ceiling of {self._ceiling_m:g} m"
        elif not self._speed_m_s <= self._top_speed_m_s:
            self._breach = f"flies faster than {self._top_speed_m_s:g} m/s"

    def run(self, command: Command | None, now_ns: int) -> Command | None:
        command = self._standing.renew(command, now_ns)
        if command is None:
            return self.hold(None, now_ns)
        if isinstance(command, TiltTarget):
            command = self._limited(command)
        elif not isinstance(command, TakeOff | Land | HoldPosition):
            raise Violation(f"takes a TiltTarget, not a {type(command).__name__}")
        if self._breach:
            raise Violation(self._breach)
        self._sent = command
        return command

    def hold(self, command: Command | None, now_ns: int) -> Command | None:
        """Hovers. A landing may begin or go on, but a take-off may not begin."""
        self._standing.forget()
        if isinstance(command, Land):
            self._sent = command
        elif isinstance(self._sent, TiltTarget):
            self._sent = HoldPosition(expires_ns=now_ns + _LIFE_NS)
        else:
            return None
        return self._sent

    def stop(self, now_ns: int) -> Command | None:
        """A drone that we never commanded is left alone."""
        if self._sent is None:
            return None
        state = self._state
        grounded = state is not None and state.phase in ("landed", "emergency")
        if self._stopping_ns is None:
            self._stopping_ns = now_ns
        if self._landing_ns is None:
            hover_ns = LEAST_HOVER_NS if self._speed_m_s <= STILL_M_S else MOST_HOVER_NS
            coming_down = grounded or isinstance(self._sent, Land)
            if not coming_down and now_ns - self._stopping_ns < hover_ns:
                return HoldPosition(expires_ns=now_ns + _LIFE_NS)
            self._landing_ns = now_ns
        proven = state is not None and state.captured_ns >= self._landing_ns + PROOF_NS
        if (grounded and proven) or now_ns - self._landing_ns >= LANDING_NS:
            self._sent = None
        return Land(expires_ns=now_ns + _LIFE_NS)

    def _limited(self, command: TiltTarget) -> TiltTarget:
        roll, pitch = command.roll_rad, command.pitch_rad
        climb, turn = command.climb_m_s, command.turn_rad_s
        if not math.isfinite(abs(roll) + abs(pitch) + abs(climb) + abs(turn)):
            raise Violation("a command is not finite")
        excess = max(math.hypot(roll, pitch) / self._tilt_rad, 1.0)
        allowed_climb = max(min(climb, self._allowed_climb_m_s), -self._climb_m_s)
        if excess == 1.0 and climb == allowed_climb and abs(turn) <= self._turn_rad_s:
            return command
        return TiltTarget(
            roll_rad=roll / excess,
            pitch_rad=pitch / excess,
            climb_m_s=allowed_climb,
            turn_rad_s=min(max(turn, -self._turn_rad_s), self._turn_rad_s),
            expires_ns=command.expires_ns,
        )
