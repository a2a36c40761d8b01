"""Runs perception stages inside the loop, with a modelled latency in place of the wall clock."""

from collections import deque
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Protocol

from ..core.interfaces import Stage
from ..core.messages import Frame, Inbox, Message


class Perception(Protocol):
    """A task's stages, however they are scheduled."""

    @property
    def stages(self) -> Mapping[str, Stage]: ...

    def exchange(self, now_ns: int, readings: Inbox, active: Set[str]) -> Inbox:
        """Hand new frames to the active stages, and return the results that are ready."""

    def close(self) -> None: ...


class InlinePerception:
    def __init__(self, stages: Mapping[str, Stage]) -> None:
        self.stages = stages
        self._pending: dict[str, deque[Message]] = {name: deque() for name in stages}

    def exchange(self, now_ns: int, readings: Inbox, active: Set[str]) -> Inbox:
        ready: dict[str, list[Message]] = {}
        for name, stage in self.stages.items():
            pending = self._pending[name]
            for frame in readings.get(stage.camera, ()) if name in active else ():
                assert isinstance(frame, Frame)
                due_ns = frame.delivered_ns + stage.latency_ns
                pending.append(replace(stage.process(frame), delivered_ns=due_ns))
            while pending and pending[0].delivered_ns <= now_ns:
                ready.setdefault(name, []).append(pending.popleft())
        return ready

    def close(self) -> None:
        self._pending.clear()
