"""The queue, and the workers that take batches from it.

A free worker takes its share of what has queued. A request waits a moment for others to join it
only if the server is busy already, so a lone client is never delayed.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from dataclasses import dataclass, field

from ..onnx_model import Tensors
from .catalogue import Endpoint
from .refusals import Refusal
from .settings import ServerSettings
from .worker import Worker, WorkerLost

MOST_TRIES = 3  # A request that has been in this many lost workers may be what kills them.
_BATCH_BYTES = 1 << 20  # Past the cache, a larger batch is slower than its parts.
_RESTART_PAUSE_S = 1.0
_TIMER_STEP_S = 0.001  # The loop does not sleep for less; it would spin.

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Job:
    endpoint: Endpoint
    inputs: Tensors
    kind: object  # Jobs of one kind can share a batch.
    size: int
    answer: asyncio.Future[Tensors]
    queued_s: float = field(default_factory=time.monotonic)
    tries: int = 0


class Pool:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._queue: list[_Job] = []
        self._filled = asyncio.Event()
        self._busy = 0  # Workers.
        self._gather_until_s = 0.0
        self.workers: dict[int, Worker] = {}
        self.counts: Counter[str] = Counter(batches=0, batched_requests=0, worker_restarts=0)

    @property
    def waited_s(self) -> float:
        """How long the oldest request in the queue has been there."""
        return time.monotonic() - self._queue[0].queued_s if self._queue else 0.0

    def submit(self, endpoint: Endpoint, inputs: Tensors) -> asyncio.Future[Tensors]:
        kind = endpoint, [inputs[spec.name].shape[1:] for spec in endpoint.signature.inputs]
        size = sum(array.nbytes for array in inputs.values())
        job = _Job(endpoint, inputs, kind, size, asyncio.get_running_loop().create_future())
        if self._busy and not self._queue:
            self._gather_until_s = job.queued_s + self._settings.batch_wait_ms / 1e3
        self._queue.append(job)
        self._filled.set()
        return job.answer

    async def start(self) -> None:
        for slot in range(self._settings.workers):
            self.workers[slot] = await Worker.start()

    async def run(self, slot: int) -> None:
        while True:
            if self.workers[slot].gone:
                await self._restart(slot)
            elif not self._queue:
                self._filled.clear()
                await self._filled.wait()
            elif (wait_s := self._gather_until_s - time.monotonic()) > 0 and not self._is_deep:
                await asyncio.sleep(max(wait_s, _TIMER_STEP_S))
            elif batch := self._take():
                self._busy += 1
                await self._answer(self.workers[slot], batch)
                self._busy -= 1

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()

    @property
    def _is_deep(self) -> bool:
        return len(self._queue) >= self._settings.max_batch

    def _take(self) -> list[_Job]:
        waiting = [job for job in self._queue if not job.answer.done()]  # Or its client has left.
        free = len(self.workers) - self._busy
        share = min(self._settings.max_batch, math.ceil(len(waiting) / free))
        batch, self._queue = waiting[:1], []
        room = _BATCH_BYTES - sum(job.size for job in batch)
        for job in waiting[1:]:
            # After a loss each request goes alone, so that one cannot bring down the others twice.
            joins = not (job.tries or batch[0].tries) and job.kind == batch[0].kind
            if joins and len(batch) < share and job.size <= room:
                batch.append(job)
                room -= job.size
            else:
                self._queue.append(job)
        return batch

    async def _answer(self, worker: Worker, batch: list[_Job]) -> None:
        endpoint = batch[0].endpoint
        version, order = endpoint.version, (endpoint.network, [job.inputs for job in batch])
        try:
            results = await worker.call(
                version.copy, version.processing, order, self._settings.stall_s
            )
        except WorkerLost as loss:
            log.warning("%s; requests that it held: %d", loss, len(batch))
            for job in batch:
                job.tries += 1
            self._queue[:0] = [job for job in batch if job.tries < MOST_TRIES]
            self._filled.set()
            batch = [job for job in batch if job.tries == MOST_TRIES]
            results = Refusal(f"{MOST_TRIES} workers were lost on this request; {loss}")
        self.counts.update(batches=1, batched_requests=len(batch))
        for index, job in enumerate(batch):
            result = results if isinstance(results, Refusal) else results[index]
            if job.answer.done():
                continue
            if isinstance(result, Refusal):
                job.answer.set_exception(result)
            else:
                job.answer.set_result(result)

    async def _restart(self, slot: int) -> None:
        self.workers[slot].close()
        try:
            self.workers[slot] = await Worker.start()
        except (OSError, EOFError) as error:
            log.warning("cannot start a worker: %s", error)
            await asyncio.sleep(_RESTART_PAUSE_S)
        else:
            self.counts["worker_restarts"] += 1
            log.info("started the worker %d in place of a lost one", self.workers[slot].pid)
