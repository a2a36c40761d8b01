"""The safety guard: a rig that limits the commands to another, and watches its readings' ages."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Literal

from ...core.clock import to_ns, to_s
from ...core.interfaces import Rig
from ...core.messages import GUARD, Command, Commands, GuardStatus, Inbox
from .base_limiter import BaseLimiter
from .drone_limiter import DroneLimiter
from .flight_limiter import FlightLimiter
from .joint_limiter import JointLimiter
from .limiter import GripperLimiter, GuardedDevice, Limiter, MagnetLimiter, Violation
from .limits import Limits

# By device kind. A kind that is not here takes no commands.
LIMITERS: dict[str, type[Limiter]] = {
    "arm": JointLimiter,
    "gripper": GripperLimiter,
    "magnet": MagnetLimiter,
    "base": BaseLimiter,
    "autopilot": FlightLimiter,
    "drone": DroneLimiter,
}

SETTLE_NS = to_ns(0.3)  # Devices lag their commands, so a stop is declared this long after.


def idle_limits(kind: str, limits: Limits) -> dict[str, str]:
    """Each key that is set but would do nothing on this kind of device, with what to tell."""
    keys = ("hold_after_s", "stop_after_s", *(LIMITERS[kind].enforces if kind in LIMITERS else ()))
    cause = f"does nothing on a device of the kind {kind}, which takes {', '.join(keys)}"
    return {key: cause for key in limits.model_dump(exclude_none=True) if key not in keys}


@dataclass
class _Sensor:
    hold_ns: int
    stop_ns: int
    newest_ns: int | None  # None while it is not watched.


class GuardedRig:
    """Expects one `read` and one `write` each control period."""

    def __init__(self, rig: Rig, devices: Mapping[str, GuardedDevice], period_ns: int) -> None:
        self._rig = rig
        self._limiters = {
            name: LIMITERS[device.kind](device, period_ns)
            for name, device in devices.items()
            if device.kind in LIMITERS
        }
        self._sensors: dict[str, _Sensor] = {}
        for name, device in devices.items():
            hold_s, stop_s = device.limits.ages_s(device.rate_hz, device.latency_s)
            newest_ns = None if device.on_demand else rig.now_ns
            self._sensors[name] = _Sensor(to_ns(hold_s), to_ns(stop_s), newest_ns)
        self._on_demand = [name for name, device in devices.items() if device.on_demand]
        self._stop_reasons: list[str] = []  # Appending is atomic, even from a signal handler.
        self._rested_ns: int | None = None
        self.hold_reason: str | None = None  # Set by the owner to hold for a cause of its own.
        self.status = GuardStatus(
            captured_ns=rig.now_ns,
            delivered_ns=rig.now_ns,
            mode="running",
            speed_scale=min((d.limits.speed_scale or 1.0 for d in devices.values()), default=1.0),
        )
        self._announced: GuardStatus | None = None

    @property
    def now_ns(self) -> int:
        return self._rig.now_ns

    def request_stop(self, reason: str) -> None:
        """Ramp to rest and end the run. Any thread may call this; the first reason stands."""
        self._stop_reasons.append(reason)

    def watch(self, cameras: Set[str]) -> None:
        for name in self._on_demand:
            sensor = self._sensors[name]
            if name not in cameras:
                sensor.newest_ns = None
            elif sensor.newest_ns is None:
                sensor.newest_ns = self.now_ns
        self._rig.watch(cameras)

    def read(self) -> Inbox:
        inbox = self._rig.read()
        for name, readings in inbox.items():
            sensor = self._sensors[name]
            if sensor.newest_ns is not None:
                sensor.newest_ns = max(sensor.newest_ns, readings[-1].captured_ns)
            if name in self._limiters:
                self._limiters[name].observe(readings[-1])
        self._update_status()
        if self.status is self._announced:
            return inbox
        self._announced = self.status
        return {**inbox, GUARD: [self.status]}

    def write(self, commands: Commands) -> None:
        now_ns = self._rig.now_ns
        for name in commands:
            if name not in self._limiters:
                self.request_stop(f"{name}: no such device takes commands")
        allowed: dict[str, Command] = {}
        for name, limiter in self._limiters.items():
            command = commands.get(name)
            if not self._stop_reasons:
                step = limiter.run if self.status.mode == "running" else limiter.hold
                try:
                    fresh = command is not None and command.expires_ns >= now_ns
                    command = step(command if fresh else None, now_ns)
                except Violation as violation:
                    self.request_stop(f"{name}: {violation}")
                except (AttributeError, TypeError, ValueError) as error:
                    self.request_stop(f"{name}: a command could not be used: {error!r}")
            if self._stop_reasons:
                command = limiter.stop(now_ns)
            if command is not None:
                allowed[name] = command
        self._rig.write(allowed)

    def advance(self, until_ns: int) -> None:
        self._rig.advance(until_ns)

    def close(self) -> None:
        self._rig.close()

    def _update_status(self) -> None:
        now_ns, hold_reason = self._rig.now_ns, self.hold_reason
        for name, sensor in self._sensors.items():
            if sensor.newest_ns is not None and now_ns - sensor.newest_ns > sensor.hold_ns:
                hold_reason = f"{name}: its readings are stale"
                if now_ns - sensor.newest_ns > sensor.stop_ns and not self._stop_reasons:
                    self.request_stop(f"{name}: no fresh reading for {to_s(sensor.stop_ns):.2f} s")
        mode: Literal["running", "holding", "stopping", "stopped"]
        if self._stop_reasons:
            if self._rested_ns is None and all(each.at_rest for each in self._limiters.values()):
                self._rested_ns = now_ns
            settled = self._rested_ns is not None and now_ns - self._rested_ns >= SETTLE_NS
            mode, reason = "stopped" if settled else "stopping", self._stop_reasons[0]
        else:
            mode, reason = "holding" if hold_reason else "running", hold_reason or ""
        if mode != self.status.mode or reason != self.status.reason:
            self.status = replace(
                self.status, captured_ns=now_ns, delivered_ns=now_ns, mode=mode, reason=reason
            )
