"""Runs perception stages inside the loop, with a modelled latency in place of the wall clock."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

from ..core.interfaces import Decision, Stage
from ..core.messages import Inbox, Message
from .stage_feed import StageFeed


class Perception(Protocol):
    """A task's stages, however they are scheduled."""

    @property
    def stages(self) -> Mapping[str, Stage]: ...

    def exchange(self, now_ns: int, readings: Inbox, decision: Decision) -> Inbox:
        """Hand new frames to the stages that the decision runs; return the results now ready."""

    def close(self) -> None: ...


class InlinePerception:
    def __init__(self, stages: Mapping[str, Stage]) -> None:
        self.stages = stages
        self._feeds = {name: StageFeed(name, stage) for name, stage in stages.items()}
        self._pending: dict[str, deque[Message]] = {name: deque() for name in stages}

    def exchange(self, now_ns: int, readings: Inbox, decision: Decision) -> Inbox:
        ready: dict[str, list[Message]] = {}
        for name, feed in self._feeds.items():
            pending = self._pending[name]
            feed.add(readings, decision)
            while feed.jobs:
                job = feed.jobs.popleft()
                due_ns = job.frame.delivered_ns + self.stages[name].latency_ns
                pending.append(replace(feed.process(job), delivered_ns=due_ns))
            while pending and pending[0].delivered_ns <= now_ns:
                ready.setdefault(name, []).append(pending.popleft())
        return ready

    def close(self) -> None:
        self._pending.clear()
