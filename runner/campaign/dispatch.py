"""Hands runs to an `Executor`, local or Dask's, a few at a time, and tries the lost ones again."""

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from ...core.errors import InputError
from .crew import Brief, Order, Reply, attempt, dismiss

_CONNECT_LIMIT_S = 10.0
_POLL_S = 1.0
_GRACE_S = 10.0


@dataclass(frozen=True)
class Backend:
    executor: Executor
    slots: Callable[[], int]  # How many runs it can do at once, just now.
    lost_worker: tuple[type[Exception], ...] = ()  # What its futures raise when their host dies.


@dataclass(eq=False)
class _Job:
    order: Order | None
    due_s: float = 0.0  # By when its watcher should have answered, one way or the other.
    retries: int = 0


@contextmanager
def local_backend(brief: Brief, jobs: int | None) -> Iterator[Backend]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = jobs or cores or 1
    with ThreadPoolExecutor(count) as executor:
        try:
            yield Backend(executor, lambda: count)
        finally:
            dismiss(brief.token)


@contextmanager
def dask_backend(address: str, jobs: int | None, note: Callable[[str], None]) -> Iterator[Backend]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'twinyard[cluster]'") from None
    try:
        client = Client(address, timeout=_CONNECT_LIMIT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: cannot connect: {error}") from None

    def slots() -> int:
        try:
            threads = sum(client.nthreads().values())
        except OSError, RuntimeError, AttributeError:  # The last, once the client has closed.
            raise InputError(f"--scheduler {address}: lost; the same command resumes") from None
        return max(1, min(threads, jobs or threads))

    with client:
        if not client.nthreads():
            note(f"Waiting for a worker to join {address}")
        yield Backend(client.get_executor(pure=False), slots, (KilledWorker,))


def dispatch(
    backend: Backend, brief: Brief, orders: Iterable[Order | None], retries: int
) -> Iterator[tuple[Order | None, Reply, int]]:
    """Each order with its last reply and the retries that it took, as they end."""
    waiting, flying = iter(orders), dict[Future[Reply], _Job]()

    def submit(job: _Job) -> None:
        job.due_s = time.monotonic() + brief.limit_s + _GRACE_S
        flying[backend.executor.submit(partial(attempt, brief, job.order))] = job

    while True:
        free = backend.slots() - len(set(flying.values()))
        for order in itertools.islice(waiting, max(0, free)):
            submit(_Job(order))
        if not flying:
            return
        for future in wait(flying, _POLL_S, FIRST_COMPLETED).done:
            if (job := flying.pop(future, None)) is None:
                continue
            reply = _reply_of(future, backend)
            if reply.mishap in ("crashed", "hung") and job in flying.values():
                continue
            if reply.mishap in ("crashed", "hung") and job.retries < retries:
                job.retries += 1
                submit(job)
                continue
            for twin in [each for each, other in flying.items() if other is job]:
                del flying[twin]
            yield job.order, reply, job.retries
        # A frozen machine takes the watcher with it. Its run goes to another, and the first
        # answer counts. The wait may only be a shared cluster's queue, so this fails no run.
        for job in set(flying.values()):
            if time.monotonic() > job.due_s and job.retries < retries and backend.lost_worker:
                job.retries += 1
                submit(job)


def _reply_of(future: Future[Reply], backend: Backend) -> Reply:
    try:
        return future.result()
    except backend.lost_worker:
        return Reply(mishap="crashed", reason="the cluster's workers kept dying during this run")
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(
            f"cannot hand runs to workers; the same command resumes ({cause})"
        ) from None
