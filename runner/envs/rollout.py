"""One episode driven by actions in place of its controller."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_ns
from ...core.errors import InputError
from ...core.interfaces import Decision, Stage
from ...core.messages import Command, Inbox, Message
from ...core.taught import Taught
from ...scenarios.env.description import Progress
from ...scenarios.schema import Scenario
from ...scenarios.task import Task, Wiring
from ..assembly import simulated
from ..episode import Assembly, Episode
from ..stages import InlinePerception
from .observer import Observation, Observer

_LONGEST_WAIT_NS = to_ns(1.0)


class Rollout:
    """Starts once every sensor has reported, so that the first observation is a real one."""

    def __init__(self, task: Task, scenario: Scenario, observer: Observer) -> None:
        self._observer = observer
        self._actuators = observer.description.actuators
        self.episode = Episode(task, scenario, _without_stages if observer.pixels else simulated)
        self.episode.extra_cameras = observer.cameras
        assert self.episode.parts.truth is not None
        self.truth = self.episode.parts.truth
        self._unread: Inbox | None = self._wait_for_sensors()  # By the built-in controller.
        self._builtin_action: Array | None = None
        self._builtin_decision = Decision(state="")
        self._builtin_perception: InlinePerception | None = None

    def _wait_for_sensors(self) -> Inbox:
        episode, observer = self.episode, self._observer
        awaited = (observer.senses.keys() & episode.task.devices.keys()) | observer.decision(
            {}
        ).stages
        heard: dict[str, list[Message]] = {}
        while True:
            observer.take(episode.inbox)
            for name, messages in episode.inbox.items():
                heard.setdefault(name, []).extend(messages)
            if awaited <= heard.keys() or episode.now_ns >= _LONGEST_WAIT_NS:
                return heard
            episode.step(observer.decision({}))
            if episode.ending is not None:
                return heard

    def act(self, action: Array) -> None:
        episode = self.episode
        commands: dict[str, Command] = {}
        for name, actuator in self._actuators.items():
            own, action = action[: actuator.size], action[actuator.size :]
            if command := actuator.command(own, episode.now_ns):
                commands[name] = command
        if episode.ending is None:
            episode.events.play_due(episode.now_ns)
            episode.step(self._observer.decision(commands))
        if episode.ending is None:
            self._observer.take(episode.inbox)
        self._unread = None if self._builtin_action is None else episode.inbox
        self._builtin_action = None

    def observation(self) -> Observation:
        return self._observer.observation(self.episode.now_ns)

    def progress(self) -> Progress:
        return self._observer.description.progress(self.truth, self.episode.metrics())

    def builtin_action(self) -> Array:
        if self._unread is None:
            raise InputError(
                "the built-in controller has missed a step: "
                "call builtin_action before every step since reset"
            )
        if self._builtin_action is None:
            inbox = self._perceived(self._unread) if self._observer.pixels else self._unread
            decision = self.episode.events.step(self.episode.now_ns, inbox)
            self._builtin_decision = decision
            commands, actuators = decision.commands, self._actuators.items()
            parts = [actuator.imitate(commands.get(name)) for name, actuator in actuators]
            self._builtin_action = np.concatenate(parts)
        return self._builtin_action

    def _perceived(self, readings: Inbox) -> Inbox:
        """Given pixels, the built-in controller runs its stages itself, as any policy would."""
        episode = self.episode
        if self._builtin_perception is None:
            self._builtin_perception = InlinePerception(episode.wiring.stages(episode.parts.taught))
        results = self._builtin_perception.exchange(
            episode.now_ns, readings, self._builtin_decision
        )
        return {**readings, **results}


class _NoStages:
    """A wiring that loads no network, and so takes cameras of any size."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring

    def __getattr__(self, name: str) -> Any:
        return getattr(self._wiring, name)

    def stages(self, taught: Taught) -> Mapping[str, Stage]:
        return {}


def _without_stages(scenario: Scenario, wiring: Wiring) -> Assembly:
    return simulated(scenario, cast(Wiring, _NoStages(wiring)))
