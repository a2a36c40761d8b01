"""Exact JSON for any message, command or decision, with a JSON Schema for each class.

The schemas keep to what Foxglove parses: one type for each field, no null and no list of lists.
So None is left out, an array is `{dtype, shape, data}`, and a mapping is a list of entries.
"""

import base64
import dataclasses
import functools
import math
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from types import NoneType
from typing import (
    Any,
    Literal,
    NamedTuple,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
import orjson

from .errors import InputError
from .type_hints import alternatives

MAX_LISTED = 512  # Longer arrays are packed in base64.
_TYPE = "_type"
_BITS = ":bits"  # JSON has no NaN or infinity, so such a field `x` is stored as hex in `x:bits`.
_DOUBLE = np.dtype("<f8")
_PLAIN: dict[Any, str] = {bool: "boolean", int: "integer", str: "string"}
_ENCODER = """
def quickly(record):
    try:
        data = dumps({{{items}"_type": full_name}})
    except TypeError:  # Such as for one of NumPy's integers.
        return encode(record)
    return data if data.find(b"null") < 0 else encode(record)
"""


class UnknownClassError(InputError):
    """The data names a class that no imported module defines."""


def encode(record: Any) -> bytes:
    """A dataclass instance as JSON."""
    return orjson.dumps(_pack_record(record), option=orjson.OPT_SERIALIZE_NUMPY)


@functools.cache
def encoder(cls: Any) -> Callable[[Any], bytes]:
    """`encode` for the instances of exactly this class, and several times as quick.

    Like a dataclass's own methods it is written out for the class, with no loop over fields.
    JSON's null marks a None or a number that is not finite, which are left to `encode`.
    """
    scope = {"dumps": orjson.dumps, "encode": encode, "full_name": _full_name(cls)}
    items = []
    for name, form in _fields(cls).items():
        scope[f"pack_{name}"] = float if form is _FLOAT else form.pack
        value = f"record.{name}" if form.pack is _unchanged else f"pack_{name}(record.{name})"
        items.append(f"{name!r}: {value}, ")
    exec(_ENCODER.format(items="".join(items)), scope)
    return encode if _optional(cls) else cast(Callable[[Any], bytes], scope["quickly"])


def decode[Record](data: bytes, base: type[Record]) -> Record:
    """An instance of `base`, or of a subclass of it that is already imported."""
    try:
        record: Record = _unpack_record(base, orjson.loads(data))
    except (ValueError, TypeError, LookupError, AttributeError, struct.error) as error:
        raise InputError(f"not an encoded {base.__name__}: {error}") from error
    return record


def json_schema(cls: type) -> dict[str, Any]:
    properties = {name: form.schema for name, form in _fields(cls).items()}
    return {"title": cls.__name__, **_object({_TYPE: {"type": "string"}, **properties})}


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


ARRAY_SCHEMA = _object(
    {
        "dtype": {"type": "string"},
        "shape": {"type": "array", "items": {"type": "integer"}},
        "data": {"type": "array", "items": {"type": "number"}},
        "base64": {"type": "string", "contentEncoding": "base64"},
    }
)


def pack_array(value: Any) -> dict[str, Any]:
    """An array of numbers, or a lone number, which gets no `shape`."""
    if type(value) is np.ndarray and value.dtype is _DOUBLE and value.size <= MAX_LISTED:
        items = value.tolist() if value.ndim == 1 else value.ravel().tolist()
        if math.isfinite(sum(items)):  # By far the most common case.
            return {"dtype": "<f8", "shape": value.shape, "data": items}
    if isinstance(value, float) and math.isfinite(value):
        return {"dtype": "<f8", "data": [float(value)]}
    array = np.asarray(value)
    packed: dict[str, Any] = {"dtype": _dtype_name(array.dtype)}
    if array.ndim or isinstance(value, np.ndarray):
        packed["shape"] = array.shape
    if array.size <= MAX_LISTED:
        items = array.ravel().tolist()
        if math.isfinite(sum(items)):
            packed["data"] = list(map(int, items)) if array.dtype.kind == "b" else items
            return packed
    packed["base64"] = base64.b64encode(array.tobytes()).decode()
    return packed


@functools.cache
def _dtype_name(dtype: np.dtype[Any]) -> str:
    if dtype.kind not in "biuf":
        raise TypeError(f"only numbers can be recorded, not {dtype.name}")
    return dtype.str


def unpack_array(packed: Mapping[str, Any]) -> Any:
    dtype = np.dtype(packed["dtype"])
    if dtype.kind not in "biuf":
        raise ValueError(f"an array of {dtype}")
    if "data" in packed:
        array = np.array(packed["data"], dtype)
    else:
        array = np.frombuffer(base64.b64decode(packed["base64"]), dtype).copy()
    return array.reshape(packed["shape"]) if "shape" in packed else array.item()


def _unchanged(value: Any) -> Any:
    return value


@dataclasses.dataclass(frozen=True)
class _Form:
    """How the values of one annotation are stored."""

    schema: dict[str, Any]
    pack: Callable[[Any], Any] = _unchanged
    unpack: Callable[[Any], Any] = _unchanged


class _Entry(NamedTuple):
    key: Any
    value: Any


def _pack_float(value: float) -> float | str:
    return float(value) if math.isfinite(value) else struct.pack(">d", value).hex()


def _unpack_float(value: Any) -> Any:
    return struct.unpack(">d", bytes.fromhex(value))[0] if isinstance(value, str) else value


_FLOAT = _Form({"type": "number"}, _pack_float, _unpack_float)
_ARRAY = _Form(ARRAY_SCHEMA, pack_array, unpack_array)


def _form(annotation: Any) -> _Form:
    members = [each for each in alternatives(annotation) if each is not NoneType] or [NoneType]
    origin, arguments = get_origin(members[0]) or members[0], get_args(members[0])
    if len(members) > 1:
        forms = map(_form, members)
        if all(form is _ARRAY or form.schema["type"] in ("number", "integer") for form in forms):
            return _ARRAY
    elif origin is Literal:
        return _form(type(arguments[0]))
    elif origin in _PLAIN:
        return _Form({"type": _PLAIN[origin]})
    elif origin in (float, np.ndarray):
        return _FLOAT if origin is float else _ARRAY
    elif isinstance(origin, type) and dataclasses.is_dataclass(origin):
        return _Form(json_schema(origin), _pack_record, functools.partial(_unpack_record, origin))
    elif origin in (dict, Mapping):
        return _mapping_form(*map(_form, arguments))
    elif origin in (tuple, list, Sequence, frozenset, Set) and len({*arguments} - {...}) == 1:
        return _collection_form(origin, _form(arguments[0]))
    raise TypeError(f"a field of type {annotation} cannot be recorded")


def _mapping_form(key: _Form, value: _Form) -> _Form:
    entry = {"key": key, "value": value}
    return _Form(
        {"type": "array", "items": _object({"key": key.schema, "value": value.schema})},
        lambda items: [_pack_fields(entry, _Entry(*pair)) for pair in items.items()],
        lambda entries: {
            each["key"]: each["value"] for each in (_unpack_fields(entry, e) for e in entries)
        },
    )


def _collection_form(origin: Any, item: _Form) -> _Form:
    is_set = origin in (frozenset, Set)
    order: Callable[[Any], Any] = sorted if is_set else iter
    build = frozenset if is_set else list if origin is list else tuple
    return _Form(
        {"type": "array", "items": item.schema},
        lambda items: [item.pack(each) for each in order(items)],
        lambda items: build(map(item.unpack, items)),
    )


@functools.cache
def _fields(cls: Any) -> dict[str, _Form]:
    hints = get_type_hints(cls)
    return {field.name: _form(hints[field.name]) for field in dataclasses.fields(cls) if field.init}


def _pack_fields(forms: Mapping[str, _Form], record: Any) -> dict[str, Any]:
    packed = {}
    for name, form in forms.items():
        if (value := getattr(record, name)) is None:
            continue
        if form is not _FLOAT:
            packed[name] = form.pack(value)
        elif math.isfinite(value):
            packed[name] = float(value)
        else:
            packed[name + _BITS] = form.pack(value)
    return packed


def _unpack_fields(forms: Mapping[str, _Form], packed: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for name, form in forms.items():
        item = packed.get(name, packed.get(name + _BITS))
        values[name] = None if item is None else form.unpack(item)
    return values


def _pack_record(record: Any) -> dict[str, Any]:
    cls: Any = type(record)
    packed = _pack_fields(_fields(cls), record)
    packed[_TYPE] = _full_name(cls)
    return packed


@functools.cache
def _full_name(cls: Any) -> str:
    return f"{cls.__module__}.{cls.__name__}"


def _unpack_record(base: Any, packed: Mapping[str, Any]) -> Any:
    cls = _subclass(base, packed[_TYPE])
    values = _unpack_fields(_fields(cls), packed)
    # What is absent and cannot be None was added to the class later, and so takes its default.
    return cls(**{k: v for k, v in values.items() if v is not None or k in _optional(cls)})


@functools.cache
def _optional(cls: Any) -> frozenset[str]:
    return frozenset(k for k, hint in get_type_hints(cls).items() if NoneType in alternatives(hint))


@functools.cache
def _subclass(base: Any, full_name: str) -> Any:
    """Found among the classes that exist: a name in a file never causes an import."""
    module, _, name = full_name.rpartition(".")
    namesakes = {cls.__module__: cls for cls in _family(base) if cls.__name__ == name}
    if module in namesakes:
        return namesakes[module]
    if len(namesakes) == 1:  # It has moved to another module.
        return namesakes.popitem()[1]
    raise UnknownClassError(f"{full_name} is no {base.__name__} that this program knows")


def _family(cls: Any) -> Iterator[type]:
    yield cls
    for child in cls.__subclasses__():
        yield from _family(child)
