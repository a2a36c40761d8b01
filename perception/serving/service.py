"""What every protocol shares: admission, the checks on a request, and descriptions."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from typing import Any

from ..onnx_model import Tensors
from .catalogue import Catalogue, Endpoint
from .pool import Pool
from .refusals import BadRequest, Refusal, TooLarge, Unavailable, quoted
from .rest_bodies import BINARY_EXTENSION
from .servable import PIXELS, WHOLE
from .settings import ServerSettings
from .tensors import DATATYPES, header

_HELD_REQUESTS = 16  # The server holds at most the bytes of this many of the largest requests.


class Service:
    def __init__(self, catalogue: Catalogue, pool: Pool, settings: ServerSettings) -> None:
        self.catalogue, self.settings, self._pool = catalogue, settings, pool
        self.description = {
            "name": "twinyard",
            "version": metadata.version("twinyard"),
            "extensions": [BINARY_EXTENSION],
        }
        self._held = self._held_bytes = 0
        self._outcomes: Counter[int] = Counter({200: 0})

    @property
    def ready(self) -> bool:
        return bool(self.catalogue.endpoints)

    @contextmanager
    def admitted(self, stated_bytes: int) -> Iterator[Callable[[int], None]]:
        """Holds a place for one request. Tell the function of each part of it that arrives."""
        settings, mine = self.settings, 0

        def check_size(size: int) -> None:
            if size > settings.max_request_bytes:
                raise TooLarge(f"the request is over the limit of {settings.max_request_mb:g} MB")

        def received(size: int) -> None:
            nonlocal mine
            mine += size
            self._held_bytes += size
            check_size(mine)
            if self._held_bytes > _HELD_REQUESTS * settings.max_request_bytes:
                raise Unavailable("overloaded: too many large requests are waiting; try again")

        self._held += 1
        try:
            check_size(stated_bytes)
            if self._held > settings.max_queue:
                raise Unavailable(f"overloaded: {settings.max_queue} requests wait; try again")
            if self._pool.waited_s > settings.max_wait_s:
                raise Unavailable(f"overloaded: the wait is over {settings.max_wait_s:g} s")
            yield received
            self._outcomes[200] += 1
        except Refusal as refusal:
            self._outcomes[refusal.http_status] += 1
            raise
        finally:
            self._held -= 1
            self._held_bytes -= mine

    async def infer(
        self, endpoint: Endpoint, inputs: Tensors, wanted: Sequence[Any] = ()
    ) -> Tensors:
        """The wanted outputs, or all of them."""
        _check_inputs(endpoint, inputs)
        offered = [spec.name for spec in endpoint.signature.outputs]
        for name in wanted:
            if name not in offered:
                raise BadRequest(f"{endpoint.name} has no output {quoted(name)}, only {offered}")
        outputs = await self._pool.submit(endpoint, inputs)
        return {name: outputs[name] for name in wanted} if wanted else outputs

    def describe(self, name: str, version: str) -> dict[str, Any]:
        endpoint = self.catalogue.find(name, version)
        return {
            "name": name,
            "versions": [str(number) for number in sorted(self.catalogue.endpoints[name])],
            "platform": "twinyard" if endpoint.network == WHOLE else "onnx_onnxv1",
            "inputs": list(map(header, endpoint.signature.inputs)),
            "outputs": list(map(header, endpoint.signature.outputs)),
            "parameters": endpoint.signature.metadata,
        }

    def metrics(self) -> str:
        """In Prometheus's text format."""
        served = (e for each in self.catalogue.endpoints.values() for e in each.values())
        versions = sorted({(each.model, each.version.number) for each in served})
        values = {
            **{f'requests_total{{status="{s}"}}': n for s, n in self._outcomes.items()},
            **{f"{name}_total": count for name, count in self._pool.counts.items()},
            "requests_held": self._held,
            **{f'worker_up{{pid="{w.pid}"}}': int(not w.gone) for w in self._pool.workers.values()},
            **{f'version_served{{model="{m}",version="{v}"}}': 1 for m, v in versions},
        }
        return "".join(f"twinyard_{name} {value}\n" for name, value in values.items())


def _check_inputs(endpoint: Endpoint, inputs: Tensors) -> None:
    signature = endpoint.signature
    if inputs.keys() != {spec.name for spec in signature.inputs}:
        names = [spec.name for spec in signature.inputs]
        raise BadRequest(f"{endpoint.name} takes the inputs {names}, not {quoted(list(inputs))}")
    for spec in signature.inputs:
        array = inputs[spec.name]
        forms = (spec, PIXELS) if endpoint.network == WHOLE else (spec,)
        if not (array.size and any(f.dtype == array.dtype and f.fits(array.shape) for f in forms)):
            wanted = " or ".join(f"{DATATYPES[f.dtype]} {list(f.shape)}" for f in forms)
            given = f"{DATATYPES[array.dtype]} {list(array.shape)}"
            raise BadRequest(f"{quoted(spec.name)}: should be {wanted}, not {given}")
    if signature.batched and len({len(array) for array in inputs.values()}) > 1:
        raise BadRequest("the inputs should have the same length along their first axis")
