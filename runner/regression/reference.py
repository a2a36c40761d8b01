"""The file beside a scenario that holds its reference run. `numpy.load` opens it."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import zstandard
from pydantic import BaseModel, ConfigDict

from ...core.clock import to_ns
from ...core.errors import InputError
from ...scenarios.task import Metrics
from ..recording.reader import Series
from . import inputs
from .trajectory import ROTATION, Phase, Trajectory

VERSION = 1
SUFFIX = ".reference.npz"
MAX_BYTES = 195_000
_INPUT_BYTES = 110_000
_FINEST_NS = to_ns(0.035)  # Every other period of a 50 Hz loop.
_MAX_UNPACKED_BYTES = 64_000_000


@dataclass(frozen=True, kw_only=True)
class Reference:
    trajectory: Trajectory
    inputs: Sequence[bytes]  # The controller's, from the first period, for as many as fit.
    origin: dict[str, str]  # Scenario keys, library versions and model hashes.


class _Header(BaseModel):
    model_config = ConfigDict(defer_build=True)

    version: int
    ending: str
    phases: list[tuple[str, int, int, bool]]
    metrics: Metrics
    timing: dict[str, float]
    signals: list[str]  # The nth has the arrays `steps_ns_n` and `values_n`.
    origin: dict[str, str]


def reference_path(scenario_file: Path) -> Path:
    return scenario_file.with_suffix(SUFFIX)


def single_precision(series: Series) -> Series:
    """As a reference stores it."""
    with np.errstate(over="ignore"):
        return Series(series.time_ns, series.values.astype(np.float32).astype(float))


def packed(reference: Reference) -> bytes:
    """Within MAX_BYTES: a long run keeps only its first inputs, and fewer samples."""
    trajectory = reference.trajectory
    header = _Header(
        version=VERSION,
        ending=trajectory.ending,
        phases=[astuple(phase) for phase in trajectory.phases],
        metrics=trajectory.metrics,
        timing=dict(trajectory.timing),
        signals=list(trajectory.signals),
        origin=reference.origin,
    )
    arrays: dict[str, Any] = {
        "header": np.frombuffer(header.model_dump_json().encode(), np.uint8),
        "inputs": np.frombuffer(_packed_inputs(inputs_that_fit(reference.inputs)), np.uint8),
    }
    spacing_ns = _FINEST_NS
    while True:
        for index, series in enumerate(trajectory.signals.values()):
            kept = _thinned(series.time_ns.tolist(), spacing_ns)
            arrays[f"steps_ns_{index}"] = np.diff(series.time_ns[kept], prepend=0)
            arrays[f"values_{index}"] = np.asfortranarray(series.values[kept], np.float32)
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **arrays)
        if buffer.tell() <= MAX_BYTES:
            return buffer.getvalue()
        if spacing_ns > trajectory.phases[-1].end_ns:
            raise InputError(f"its states and signals do not fit in {MAX_BYTES:,} bytes")
        spacing_ns = spacing_ns * 3 // 2


def inputs_that_fit(lines: Sequence[bytes]) -> Sequence[bytes]:
    while (size := len(_packed_inputs(lines))) > _INPUT_BYTES:
        lines = lines[: int(0.95 * len(lines) * _INPUT_BYTES / size)]
    return lines


def _packed_inputs(lines: Sequence[bytes]) -> bytes:
    return zstandard.compress(b"\n".join(lines), 15)


def _thinned(times_ns: Sequence[int], spacing_ns: int) -> list[int]:
    kept = [0]
    for index in range(1, len(times_ns)):
        if times_ns[index] - times_ns[kept[-1]] >= spacing_ns or index == len(times_ns) - 1:
            kept.append(index)
    return kept


def load_reference(path: Path) -> Reference:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to more than {_MAX_UNPACKED_BYTES:,} bytes")
        with np.load(path, allow_pickle=False) as arrays:
            return _unpacked(arrays, path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
    except (
        ValueError,
        LookupError,
        TypeError,
        EOFError,
        MemoryError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
        zstandard.ZstdError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: is damaged, or is no reference: {cause}") from None


def _unpacked(arrays: Any, path: Path) -> Reference:
    stated = orjson.loads(arrays["header"].tobytes())
    if stated["version"] != VERSION:
        cause = f"version {stated['version']} is not the one that this Twinyard reads ({VERSION})"
        raise InputError(f"{path}: {cause}; upgrade Twinyard")
    header = _Header.model_validate(stated)
    signals = {}
    for index, name in enumerate(header.signals):
        steps_ns, values = arrays[f"steps_ns_{index}"], arrays[f"values_{index}"].astype(float)
        samples, width = values.shape
        if steps_ns.shape != (samples,) or not samples or (name.endswith(ROTATION) and width != 4):
            raise ValueError(f"{name} has the wrong shape")
        signals[name] = Series(np.cumsum(steps_ns, dtype=np.int64), values)
    stream = zstandard.ZstdDecompressor().stream_reader(arrays["inputs"].tobytes())
    trajectory = Trajectory(
        phases=[Phase(*phase) for phase in header.phases],
        signals=signals,
        metrics=header.metrics,
        timing=header.timing,
        ending=header.ending,
    )
    lines = stream.read(inputs.MAX_BYTES).splitlines()
    return Reference(trajectory=trajectory, inputs=lines, origin=header.origin)
