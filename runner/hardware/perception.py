"""Runs perception stages beside the loop, so that a slow one never delays a command."""

from collections.abc import Mapping, Set
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from ...core.interfaces import Stage
from ...core.messages import Frame, Inbox, Message


class WorkerPerception:
    """Each stage works on one frame at a time, and skips to the newest when it has done."""

    def __init__(self, stages: Mapping[str, Stage]) -> None:
        self.stages = stages
        self._pool = ThreadPoolExecutor(max(1, len(stages)), "stage")
        self._working: dict[str, Future[Message]] = {}
        self._newest: dict[str, Frame] = {}

    def exchange(self, now_ns: int, readings: Inbox, active: Set[str]) -> Inbox:
        ready: dict[str, list[Message]] = {}
        for name, stage in self.stages.items():
            if name in self._working and self._working[name].done():
                ready[name] = [replace(self._working.pop(name).result(), delivered_ns=now_ns)]
            if name not in active:
                self._newest.pop(name, None)
            elif frames := readings.get(stage.camera):
                assert isinstance(frames[-1], Frame)
                self._newest[name] = frames[-1]
            if name in self._newest and name not in self._working:
                self._working[name] = self._pool.submit(stage.process, self._newest.pop(name))
        return ready

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
