"""Gathers an episode's messages into observations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.interfaces import Decision
from ...core.messages import GUARD, Commands, Inbox
from ...scenarios.env.description import EnvDescription, Sense
from ...scenarios.env.senses import GuardSense
from ...scenarios.task import Task

type Observation = dict[str, NDArray[Any]]


class Observer:
    """Keys are `<device or stage>_<what>`. It is given messages alone, and so no truth."""

    def __init__(self, task: Task, description: EnvDescription, pixels: bool) -> None:
        self.description = description
        self.pixels = pixels
        cameras = {name for name, kind in task.devices.items() if kind == "camera"}
        self.senses: dict[str, Sense] = {
            name: sense
            for name, sense in description.senses.items()
            if (name in task.devices if pixels else name not in cameras)
        }
        self.senses[GUARD] = GuardSense()
        self.cameras = frozenset(cameras & self.senses.keys())
        self.spaces = {
            f"{name}_{key}": space
            for name, sense in self.senses.items()
            for key, space in sense.spaces.items()
        }
        self.shapes = {key: space.shape for key, space in self.spaces.items()}

    def decision(self, commands: Commands) -> Decision:
        state = self.description.state()
        stages = () if self.pixels else self.description.states[state]
        return Decision(state=state, commands=commands, stages=frozenset(stages))

    def take(self, inbox: Inbox) -> None:
        for name, messages in inbox.items():
            if name in self.senses:
                for message in messages:
                    self.senses[name].take(message)

    def observation(self, now_ns: int) -> Observation:
        """In fresh arrays, each within its space."""
        observation = {}
        for name, sense in self.senses.items():
            values = sense.values(now_ns)
            for key, space in sense.spaces.items():
                array = np.full(space.shape, values.get(key, 0), space.dtype)
                if array.dtype.kind == "f":
                    np.fmin(np.fmax(array, space.low, out=array), space.high, out=array)
                observation[f"{name}_{key}"] = array
        return observation
