"""Warm worker processes, each watched by the thread that gives it a run.

That thread is a local executor's or a Dask worker's. Either way, a run that crashes or hangs takes
only its own process with it.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..threads import THREAD_VARIABLES

START_LIMIT_S = 300.0  # For a worker's imports, which are not charged to its first run.
IDLE_LIFE_S = 30.0  # No worker is used after idling this long; left alone, it soon ends itself.

# Whatever a run prints or reads must not touch the pipes, so they are moved before any import.
_BOOT = f"""\
import os
source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
from {__package__}.worker import serve
serve(source, sink)
"""


@dataclass(frozen=True)
class Order:
    variant: int
    number: int
    seed: int
    values: Mapping[str, float] | None = None  # In place of the seed's draws.


@dataclass(frozen=True, kw_only=True)
class Reply:
    summary: str = ""  # As JSON.
    provenance: Mapping[str, str] = field(default_factory=dict)
    mishap: Literal["crashed", "hung", "refused"] | None = None
    reason: str = ""


@dataclass(frozen=True)
class Brief:
    """What all workers of one campaign are told."""

    token: str  # Workers serve one campaign only: by the next, the code may have changed.
    templates: bytes  # Pickled.
    limit_s: float  # Of wall time, for one run.


class _Worker:
    def __init__(self, brief: Brief) -> None:
        self.token = brief.token
        self.idle_since_s: float | None = None
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        environment = dict.fromkeys(THREAD_VARIABLES, "1")
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(each).absolute()) for each in sys.path)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | environment,
            start_new_session=True,  # Ctrl-C is for the campaign, which then dismisses its workers.
        )

    def ask(self, limit_s: float, *requests: object) -> Reply:
        process = self.process
        assert process.stdin is not None and process.stdout is not None
        self._log.truncate(0)
        started_s, timer = time.monotonic(), threading.Timer(limit_s, process.kill)
        timer.daemon = True
        timer.start()
        try:
            process.stdin.write(b"".join(map(pickle.dumps, requests)))
            process.stdin.flush()
            reply: Reply = pickle.load(process.stdout)
            return reply
        except OSError, EOFError, pickle.UnpicklingError:
            if time.monotonic() - started_s >= limit_s:
                return Reply(mishap="hung", reason=f"no result after {limit_s:g} s")
            return Reply(mishap="crashed", reason=self._epitaph())
        finally:
            timer.cancel()

    def _epitaph(self) -> str:
        status = self.process.wait()
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 500))
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return ": ".join([f"the worker {how}", *last_words])

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError), self._log, self.process:  # Closes the pipes, and waits.
            pass


_workers: set[_Worker] = set()
_dismissed: set[str] = set()
_lock = threading.Lock()


def attempt(brief: Brief, order: Order | None) -> Reply:
    """One try at a run, in a warm worker if there is one. Without an order, only warms one up."""
    worker, is_new = _hire(brief)
    reply = Reply()
    if is_new or order is None:
        opening = [brief.templates] if is_new else []
        reply = worker.ask(START_LIMIT_S, *opening, (None, START_LIMIT_S))
    if order is not None and reply.mishap is None:
        reply = worker.ask(brief.limit_s, (order, brief.limit_s))
    with _lock:
        if reply.mishap is None and brief.token not in _dismissed:
            worker.idle_since_s = time.monotonic()
        else:
            _retire(worker)
    return reply


def dismiss(token: str) -> None:
    """End this process's workers for a campaign, busy or not."""
    with _lock:
        _dismissed.add(token)
        for worker in [each for each in _workers if each.token == token]:
            worker.process.kill()
            if worker.idle_since_s is not None:  # A busy one is retired by its own thread.
                _retire(worker)


def _hire(brief: Brief) -> tuple[_Worker, bool]:
    with _lock:
        if brief.token in _dismissed:
            raise RuntimeError("the campaign has ended")
        for worker in list(_workers):
            if worker.idle_since_s is None:
                continue
            is_stale = time.monotonic() - worker.idle_since_s > IDLE_LIFE_S
            if is_stale or worker.process.poll() is not None:
                _retire(worker)
            elif worker.token == brief.token:
                worker.idle_since_s = None
                return worker, False
        _workers.add(worker := _Worker(brief))
        return worker, True


def _retire(worker: _Worker) -> None:
    _workers.remove(worker)
    worker.close()
