"""The process that does a campaign's runs, one after another. `crew` starts and watches it."""

import faulthandler
import gc
import os
import pickle
import queue
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import file_digest, sha256
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from ...core.errors import TwinyardError
from ...scenarios.loader import Template
from ...scenarios.own_code import files_beside
from ..provenance import model_hashes, versions
from ..run import Run
from .crew import IDLE_LIFE_S, Order, Reply

# With the modules at the top of `runner`, the code that decides what a run does.
_FOLDERS = ("core", "assets", "perception", "sim", "controllers", "hw_bridge", "scenarios")


def provenance(templates: Sequence[Template]) -> dict[str, str]:
    """What results depend on beside the scenario's values and the seed."""
    root = __name__.partition(".")[0]
    facts, packages = dict(versions()), {f"{root}.{name}" for name in _FOLDERS}
    own_files: list[Path] = []
    for index, template in enumerate(templates):
        scenario = template.draw()
        facts |= _models_fact(index, model_hashes(template.task.wire(scenario).model_files))
        facts[f"input files of variant {index}"] = _files_digest(_files_in(scenario.model_dump()))
        references = [template.task.wiring_class]
        if template.own and template.own.file:
            own_files += files_beside(template.own.file)
        else:
            references.append(scenario.controller.method)
        packages |= {each.partition(":")[0].partition(".")[0] for each in references if ":" in each}
    sources = [path for name in sorted(packages - {root}) for path in _sources(name)]
    runner = sorted(Path(__file__).parents[1].glob("*.py"))
    return facts | {"code": _files_digest([*sources, *runner, *own_files])}


def _models_fact(variant: int, hashes: Mapping[str, str]) -> dict[str, str]:
    return {f"models of variant {variant}": _digest(each.encode() for each in hashes.values())}


def _sources(package: str) -> list[Path]:
    spec = find_spec(package)
    if spec is not None and spec.submodule_search_locations:
        folders = map(Path, spec.submodule_search_locations)
        return [path for folder in folders for path in sorted(folder.rglob("*.py"))]
    return [Path(spec.origin)] if spec is not None and spec.origin else []


def _files_in(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield from sorted(value.iterdir()) if value.is_dir() else [value]
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files_in(item)


def _files_digest(paths: Iterable[Path]) -> str:
    def digest_of(path: Path) -> bytes:
        with path.open("rb") as file:
            return file_digest(file, "sha256").digest()

    return _digest(map(digest_of, filter(Path.is_file, paths)))


def _digest(parts: Iterable[bytes]) -> str:
    return sha256(b"".join(parts)).hexdigest()[:16]


def _answer(order: Order | None, templates: Sequence[Template], facts: dict[str, str]) -> Reply:
    try:
        facts.update(facts or provenance(templates))
        if order is None:
            return Reply(provenance=facts)
        template = templates[order.variant]
        with Run(template, order.seed, values=order.values) as run:
            summary = run.drive()
        # Every run reads its models afresh, and training may have replaced them meanwhile.
        models = _models_fact(order.variant, summary.models)
        return Reply(summary=summary.model_dump_json(), provenance=facts | models)
    except TwinyardError as error:
        return Reply(mishap="refused", reason=str(error))
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(frame.filename).name}:{frame.lineno}"
        return Reply(mishap="crashed", reason=f"{type(error).__name__}: {error} ({where})")


def _listen(source: IO[bytes], requests: queue.SimpleQueue[Any]) -> None:
    """On a thread, so that the worker ends with its campaign even in the middle of a run."""
    try:
        while True:
            requests.put(pickle.load(source))
    finally:
        os._exit(0)


def serve(source: IO[bytes], sink: IO[bytes]) -> None:
    """Takes the pickled templates, then orders with their time limits, and answers each order."""
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(source, requests), daemon=True).start()
    templates, facts = pickle.loads(requests.get()), dict[str, str]()
    while True:
        try:
            order, limit_s = requests.get(timeout=2 * IDLE_LIFE_S)
        except queue.Empty:
            os._exit(0)
        # Should the campaign be killed during a hang in native code, this still ends the process.
        faulthandler.dump_traceback_later(2 * limit_s, exit=True, file=sys.stderr)
        reply = _answer(order, templates, facts)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, sink)
        sink.flush()
        # A run leaves few objects in cycles, too few to prompt a collection, but they hold frames.
        gc.collect()
        if order is not None and not gc.get_freeze_count():
            gc.freeze()  # The libraries are loaded now; later collections need not walk them.
