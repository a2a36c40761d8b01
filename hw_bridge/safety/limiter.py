"""What the guard knows of a device, and what it asks of the limiter for its kind of command."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

from ...core.clock import to_ns
from ...core.kinematics import SerialArm
from ...core.messages import (
    Command,
    GripperCommand,
    GripperState,
    MagnetCommand,
    MagnetState,
    Message,
)
from .limits import Limits


class Violation(Exception):
    """A command that cannot be made safe. The guard stops the robot and gives this reason."""


@dataclass(frozen=True, kw_only=True)
class GuardedDevice:
    kind: str
    rate_hz: float
    latency_s: float
    limits: Limits
    on_demand: bool = False  # Its readings come, and age, only while it is watched.
    arm: SerialArm | None = None


class Limiter(Protocol):
    """Each period the guard calls one of `run`, `hold` and `stop`, and sends what it returns.

    `command` is None when the controller sent none, or one that has expired.
    """

    enforces: ClassVar[tuple[str, ...]]  # Its keys of `Limits`, besides the ages.

    def __init__(self, device: GuardedDevice, period_ns: int) -> None: ...

    @property
    def at_rest(self) -> bool:
        """Nothing more need be sent for the device to be safe."""

    def observe(self, reading: Message) -> None: ...

    def run(self, command: Command | None, now_ns: int) -> Command | None:
        """The command itself if it is within the limits, else the nearest one that is."""

    def hold(self, command: Command | None, now_ns: int) -> Command | None:
        """The next step towards a rest from which the run can resume."""

    def stop(self, now_ns: int) -> Command | None:
        """The next step towards a final rest that drops no load."""


class StandingCommand:
    """Stands in for a controller that is quiet for a moment, with its last command."""

    LONGEST_NS = to_ns(0.25)  # A speed that nobody renews is a runaway, whatever its expiry says.

    def __init__(self) -> None:
        self._command: Command | None = None
        self._until_ns = 0

    def renew(self, command: Command | None, now_ns: int) -> Command | None:
        if command is not None:
            self._command = command
            self._until_ns = min(command.expires_ns, now_ns + self.LONGEST_NS)
            return command
        return self._command if now_ns <= self._until_ns else None

    def forget(self) -> None:
        self._command = None


class HolderLimiter:
    """What holds a load stays as it is unless a running controller says otherwise."""

    enforces: ClassVar[tuple[str, ...]] = ()
    at_rest = True
    _FOREIGN_LOAD: ClassVar[str]

    def __init__(self, device: GuardedDevice, period_ns: int) -> None:
        self._holds_foreign_load: bool | None = None  # None until the first reading.

    def observe(self, reading: Message) -> None:
        if self._holds_foreign_load is not False:
            self._holds_foreign_load = self._is_holding(reading)

    def run(self, command: Command | None, now_ns: int) -> Command | None:
        if command is None or self._holds_foreign_load is None:
            return None
        if self._lets_go(command) and self._holds_foreign_load:
            raise Violation(self._FOREIGN_LOAD)
        self._holds_foreign_load = False
        return command

    def hold(self, command: Command | None, now_ns: int) -> None:
        return None

    def stop(self, now_ns: int) -> None:
        return None

    def _is_holding(self, reading: Message) -> bool:
        raise NotImplementedError

    def _lets_go(self, command: Command) -> bool:
        raise NotImplementedError


class GripperLimiter(HolderLimiter):
    _FOREIGN_LOAD = "holds a part from before the run, which opening would drop"

    def _is_holding(self, reading: Message) -> bool:
        assert isinstance(reading, GripperState)
        return reading.gripped

    def _lets_go(self, command: Command) -> bool:
        if not isinstance(command, GripperCommand):
            raise Violation(f"takes a GripperCommand, not a {type(command).__name__}")
        return not command.close


class MagnetLimiter(HolderLimiter):
    _FOREIGN_LOAD = "was on before the run, and switching it off could drop a load"

    def _is_holding(self, reading: Message) -> bool:
        assert isinstance(reading, MagnetState)
        return reading.on

    def _lets_go(self, command: Command) -> bool:
        if not isinstance(command, MagnetCommand):
            raise Violation(f"takes a MagnetCommand, not a {type(command).__name__}")
        return not command.on
