"""The seams of the loop: rig, perception stage and controller."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Protocol

from .arrays import Array
from .messages import Commands, Frame, Inbox, Message


class Rig(Protocol):
    """A set of named devices, whether simulated, real or replayed."""

    @property
    def now_ns(self) -> int: ...

    def watch(self, cameras: Set[str]) -> None:
        """Deliver frames from these cameras, and from no others."""

    def read(self) -> Inbox:
        """What has been delivered since the last call."""

    def write(self, commands: Commands) -> None: ...

    def advance(self, until_ns: int) -> None:
        """Return once the rig's clock has reached this time."""

    def close(self) -> None:
        """Come to rest and release everything. Safe to call twice."""


class Stage(Protocol):
    """Turns one camera's frames into messages."""

    @property
    def camera(self) -> str: ...

    @property
    def latency_ns(self) -> int:
        """The processing time that simulation charges for each frame."""

    def process(self, frame: Frame) -> Message:
        """The result, with the frame's stamps; the loop sets the delivery time."""


@dataclass(kw_only=True)  # Not frozen, like `Tick`: that would triple the cost of making one.
class Decision:
    """A controller's answer for one period."""

    state: str  # The mission state.
    commands: Commands = field(default_factory=dict)
    stages: frozenset[str] = frozenset()  # The stages that should run.
    signals: Mapping[str, float | Array] = field(default_factory=dict)  # For plots; unit in name.
    finished: bool = False  # The robot is at rest and the mission is over.
    failure: str | None = None  # Why it gave up, as a short name such as `target_lost`.


class Controller(Protocol):
    """Does no I/O and reads no clock, so the same inboxes always give the same decisions."""

    def step(self, now_ns: int, inbox: Inbox) -> Decision: ...


@dataclass(kw_only=True)
class Tick:
    """One period of the loop: what the controller was given at `now_ns`, and its answer."""

    now_ns: int
    inbox: Inbox
    decision: Decision
