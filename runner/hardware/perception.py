"""Runs perception stages beside the loop, so that a slow one never delays a command."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import replace

from ...core.interfaces import Decision, Stage
from ...core.messages import Inbox, Message
from ..stage_feed import Job, StageFeed


class WorkerPerception:
    """Each stage works on one frame at a time, and skips to the newest when it has done."""

    def __init__(self, stages: Mapping[str, Stage]) -> None:
        self.stages = stages
        self._working: dict[str, Future[Message]] = {}
        self._feeds = {name: StageFeed(name, stage) for name, stage in stages.items()}

    def exchange(self, now_ns: int, readings: Inbox, decision: Decision) -> Inbox:
        ready: dict[str, list[Message]] = {}
        for name, feed in self._feeds.items():
            if name in self._working and self._working[name].done():
                ready[name] = [replace(self._working.pop(name).result(), delivered_ns=now_ns)]
            feed.add(readings, decision)
            while len(feed.jobs) > (name in decision.stages):
                feed.skip()
            if feed.jobs and name not in self._working:
                self._working[name] = _start(feed, feed.jobs.popleft())
        return ready

    def close(self) -> None:
        wait(self._working.values(), timeout=2.0)
        self._working.clear()


def _start(feed: StageFeed, job: Job) -> Future[Message]:
    """In a daemon thread: a pool's threads would keep the program alive if a stage hung."""
    result: Future[Message] = Future()

    def work() -> None:
        try:
            result.set_result(feed.process(job))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return result
