"""Runs perception stages beside the loop, so that a slow one never delays a command."""

import threading
from collections.abc import Mapping, Set
from concurrent.futures import Future, wait
from dataclasses import replace

from ...core.interfaces import Stage
from ...core.messages import Frame, Inbox, Message


class WorkerPerception:
    """Each stage works on one frame at a time, and skips to the newest when it has done."""

    def __init__(self, stages: Mapping[str, Stage]) -> None:
        self.stages = stages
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
                self._working[name] = _start(stage, self._newest.pop(name))
        return ready

    def close(self) -> None:
        wait(self._working.values(), timeout=2.0)
        self._working.clear()


def _start(stage: Stage, frame: Frame) -> Future[Message]:
    """In a daemon thread: a pool's threads would keep the program alive if a stage hung."""
    result: Future[Message] = Future()

    def work() -> None:
        try:
            result.set_result(stage.process(frame))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return result
