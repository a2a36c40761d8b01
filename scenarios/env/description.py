"""The seams between a task and the one environment class."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from gymnasium.spaces import Box

from ...core.arrays import Array
from ...core.messages import Command, Message
from ...sim.rig import SimRig
from ..task import Metrics

type Values = Mapping[str, Any]  # Each is anything that NumPy makes an array of.


class Sense(Protocol):
    """Turns the messages of one device or stage into observations."""

    @property
    def spaces(self) -> Mapping[str, Box]: ...

    def take(self, message: Message) -> None: ...

    def values(self, now_ns: int) -> Values:
        """By the keys of `spaces`. The environment copies and clips them; one left out is zero."""


class Actuator(Protocol):
    """Turns a slice of the action, each number from -1 to 1, into one device's commands."""

    @property
    def size(self) -> int: ...

    def command(self, action: Array, now_ns: int) -> Command | None:
        """Called once a period. An action of zeros asks for no motion."""

    def imitate(self, command: Command | None) -> Array:
        """The action that does what a controller's command for this period would."""


@dataclass(frozen=True, kw_only=True)
class Progress:
    potential: float  # Each step's reward is the rise of this.
    succeeded: bool = False
    failure: str | None = None  # A short name, such as `collision`.
    info: Mapping[str, float] = field(default_factory=dict)


class EnvDescription(Protocol):
    """Built afresh from each episode's scenario. Only `progress` sees the truth."""

    @property
    def senses(self) -> Mapping[str, Sense]:
        """By device or stage. Pixel observations leave out stages, and state ones cameras."""

    @property
    def actuators(self) -> Mapping[str, Actuator]:
        """By device, in the order of the action."""

    @property
    def states(self) -> Mapping[str, tuple[str, ...]]:
        """The mission states that a policy passes through, each with the stages that run in it."""

    def state(self) -> str:
        """Told from the senses, since a policy names none."""

    def progress(self, truth: SimRig, metrics: Metrics) -> Progress: ...
