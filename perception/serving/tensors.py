"""The Open Inference Protocol's tensors: its type names, raw bytes and lists of values."""

import math
import struct
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..onnx_model import TensorSpec
from .refusals import BadRequest, quoted

MAX_AXES = 8
MAX_TENSORS = 64
MAX_STRINGS = 1024

DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    "BYTES": np.dtype(object),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
DATATYPES = {dtype: name for name, dtype in DTYPES.items()}

_LENGTH = struct.Struct("<I")  # Before each element of a BYTES tensor.


def header(tensor: TensorSpec) -> dict[str, Any]:
    return {"name": tensor.name, "datatype": DATATYPES[tensor.dtype], "shape": list(tensor.shape)}


def read_header(name: Any, datatype: Any, shape: Any, *, least: int = 0) -> TensorSpec:
    if not isinstance(name, str):
        raise BadRequest("every tensor needs a `name`")
    if not isinstance(datatype, str) or datatype not in DTYPES:
        known = ", ".join(DTYPES)
        raise BadRequest(f"{quoted(name)}: datatype {quoted(datatype)} is not one of {known}")
    if not (
        isinstance(shape, list)
        and len(shape) <= MAX_AXES
        and all(type(side) is int and side >= least for side in shape)
        and math.prod(side for side in shape if side > 0) < 2**40
    ):
        raise BadRequest(f"{quoted(name)}: shape {quoted(shape)} should be up to {MAX_AXES} sizes")
    return TensorSpec(name, DTYPES[datatype], tuple(shape))


def read_specs(entries: Iterable[Mapping[str, Any]]) -> tuple[TensorSpec, ...]:
    """Those of a model's metadata, where an axis may be free."""
    return tuple(read_header(e["name"], e["datatype"], e["shape"], least=-1) for e in entries)


def to_bytes(array: NDArray[Any]) -> bytes:
    if array.dtype == object:
        return b"".join(_LENGTH.pack(len(item)) + item for item in array.flat)
    return array.tobytes()


def from_bytes(spec: TensorSpec, raw: bytes | memoryview) -> NDArray[Any]:
    if spec.dtype == object:
        return _shaped(spec, np.array(_strings(spec, raw), object))
    if len(raw) != (size := math.prod(spec.shape) * spec.dtype.itemsize):
        cause = f"shape {list(spec.shape)} takes {size} bytes, but there are {len(raw)}"
        raise BadRequest(f"{quoted(spec.name)}: {cause}")
    return _finite(spec.name, np.frombuffer(raw, spec.dtype).reshape(spec.shape))


def from_values(spec: TensorSpec, values: Any) -> NDArray[Any]:
    """From a flat list, or one nested as the shape says."""
    if spec.dtype != object:
        return _shaped(spec, numbers(spec.name, spec.dtype, values))
    if not (
        isinstance(values, list)
        and len(values) <= MAX_STRINGS
        and all(isinstance(item, str | bytes) for item in values)
    ):
        raise BadRequest(f"{quoted(spec.name)}: should be a list of up to {MAX_STRINGS} strings")
    return _shaped(spec, np.array(values, object))


def numbers(name: str, dtype: np.dtype[Any], values: Any) -> NDArray[Any]:
    """Nested lists as an array, in which no value has been wrapped, cut short or made up."""
    try:
        with np.errstate(all="ignore"):
            array = np.array(values, dtype)
        if dtype.kind == "f" or np.array_equal(array, np.array(values, float)):
            return _finite(name, array)
    except ValueError, TypeError, OverflowError:
        pass
    raise BadRequest(f"{quoted(name)}: should be a regular array of {DATATYPES[dtype]} values")


def add_once(tensors: dict[str, NDArray[Any]], name: str, array: NDArray[Any]) -> None:
    if name in tensors:
        raise BadRequest(f"{quoted(name)} is given twice")
    if len(tensors) == MAX_TENSORS:
        raise BadRequest(f"more than {MAX_TENSORS} tensors")
    tensors[name] = array


def _shaped(spec: TensorSpec, array: NDArray[Any]) -> NDArray[Any]:
    if array.shape not in (spec.shape, (math.prod(spec.shape),)):
        cause = f"the shape is {list(spec.shape)}, but that of the data is {list(array.shape)}"
        raise BadRequest(f"{quoted(spec.name)}: {cause}")
    return array.reshape(spec.shape)


def _finite(name: str, array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise BadRequest(f"{quoted(name)}: holds a value that is not a finite number")
    return array


def _strings(spec: TensorSpec, raw: bytes | memoryview) -> list[bytes]:
    items: list[bytes] = []
    end = 0
    while end + _LENGTH.size <= len(raw) and len(items) < MAX_STRINGS:
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(raw, end)[0]
        items.append(bytes(raw[start:end]))
    if end != len(raw):
        cause = f"should be up to {MAX_STRINGS} strings, each after its length in four bytes"
        raise BadRequest(f"{quoted(spec.name)}: {cause}")
    return items
