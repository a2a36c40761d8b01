"""The seams of the loop: rig, perception stage and controller."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from .arrays import Array
from .messages import Commands, Frame, Inbox, Message, Request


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


@runtime_checkable
class ListeningStage(Stage, Protocol):
    """A stage that also needs other devices' readings, or takes the controller's requests."""

    @property
    def listens_to(self) -> Sequence[str]:
        """Devices. A camera among them is read for as long as the stage runs."""

    def hear(self, readings: Inbox, request: Request | None) -> None:
        """Called before each `process`, with what came since the last, and the standing request."""


@dataclass(kw_only=True)  # Not frozen, like `Tick`: that would triple the cost of making one.
class Decision:
    """A controller's answer for one period."""

    state: str  # The mission state.
    commands: Commands = field(default_factory=dict)
    stages: frozenset[str] = frozenset()  # The stages that should run.
    # By stage. A stage sees the one that stands when its frame comes, so repeat it each period.
    requests: Mapping[str, Request] = field(default_factory=dict)
    signals: Mapping[str, float | Array] = field(default_factory=dict)  # For plots; unit in name.
    finished: bool = False  # The robot is at rest and the mission is over.
    failure: str | None = None  # Why it gave up, as a short name such as `target_lost`.


class Controller(Protocol):
    """Does no I/O and reads no clock, so the same inboxes always give the same decisions."""

    def step(self, now_ns: int, inbox: Inbox) -> Decision: ...


@runtime_checkable
class Learner(Protocol):
    """A controller with something to keep after the run, such as weights."""

    def files(self) -> Mapping[str, str]:
        """The text of each, by its name in the run's folder."""


@dataclass(kw_only=True)
class Tick:
    """One period of the loop: what the controller was given at `now_ns`, and its answer."""

    now_ns: int
    inbox: Inbox
    decision: Decision
