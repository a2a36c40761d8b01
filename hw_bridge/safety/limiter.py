"""What the guard knows of a device, and what it asks of the limiter for its kind of command."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

from ...core.kinematics import SerialArm
from ...core.messages import Command, GripperCommand, GripperState, Message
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


class GripperLimiter:
    """The jaws stay as they are unless a running controller says otherwise."""

    enforces: ClassVar[tuple[str, ...]] = ()
    at_rest = True

    def __init__(self, device: GuardedDevice, period_ns: int) -> None:
        self._holds_foreign_load: bool | None = None  # None until the first reading.

    def observe(self, reading: Message) -> None:
        if isinstance(reading, GripperState) and self._holds_foreign_load is not False:
            self._holds_foreign_load = reading.gripped

    def run(self, command: Command | None, now_ns: int) -> Command | None:
        if command is None or self._holds_foreign_load is None:
            return None
        if not isinstance(command, GripperCommand):
            raise Violation(f"takes a GripperCommand, not a {type(command).__name__}")
        if self._holds_foreign_load and not command.close:
            raise Violation("holds a part from before the run, which opening would drop")
        self._holds_foreign_load = False
        return command

    def hold(self, command: Command | None, now_ns: int) -> None:
        return None

    def stop(self, now_ns: int) -> None:
        return None
