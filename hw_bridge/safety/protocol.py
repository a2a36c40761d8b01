"""What the runner and the guard process say to each other, over a pair of private pipes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...core.errors import TwinyardError
from ...core.messages import Commands, Inbox
from ..link_check import LinkHealth
from ..settings import DriverSettings
from .limiter import GuardedDevice


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The runner's first word."""

    drivers: Mapping[str, DriverSettings]
    devices: Mapping[str, GuardedDevice]
    period_ns: int
    runner_timeout_ns: int
    armed: bool


@dataclass(frozen=True)
class Survey:
    """Instead of a `Setup`: check the links, and report."""

    drivers: Mapping[str, DriverSettings]
    listen_s: float


@dataclass(frozen=True)
class FromAfar:
    """Comes before either, if the runner is on another computer."""

    version: str


@dataclass(frozen=True)
class Period:
    """The guard opens each period with its readings."""

    now_ns: int
    inbox: Inbox


@dataclass(frozen=True)
class Answer:
    """The runner's reply to a `Period`, which is also its heartbeat."""

    now_ns: int
    cameras: frozenset[str]
    commands: Commands


@dataclass(frozen=True)
class Stop:
    reason: str


@dataclass(frozen=True, kw_only=True)
class Report:
    """The guard's last word, sent once the links are closed."""

    commands_sent: int = 0
    late_periods: int = 0  # Those for which no answer came in time.
    stop_reason: str = ""
    links: Sequence[LinkHealth] = ()  # The answer to a `Survey`.
    error: TwinyardError | None = None  # Why the rig could not be connected or armed.
