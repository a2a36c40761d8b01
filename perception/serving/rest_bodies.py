"""Inference requests and replies over REST: JSON, with binary tensors after it or without."""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from ..onnx_model import Tensors, TensorSpec
from .refusals import BadRequest, quoted
from .tensors import add_once, from_bytes, from_values, header, read_header, to_bytes

JSON_LENGTH = "Inference-Header-Content-Length"
BINARY_EXTENSION = "binary_tensor_data"


def to_json(document: Any) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY, default=np.ndarray.tolist)


def json_object(text: bytes | memoryview) -> dict[str, Any]:
    try:
        document = orjson.loads(text[3:] if text[:3] == b"\xef\xbb\xbf" else text)
    except orjson.JSONDecodeError as error:
        raise BadRequest(f"the body is not JSON: {error}") from None
    if not isinstance(document, dict):
        raise BadRequest("the body should be a JSON object")
    return document


def objects(document: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    entries = document.get(key)
    if not (isinstance(entries, list) and all(isinstance(each, dict) for each in entries)):
        raise BadRequest(f"`{key}` should be a list of objects")
    return entries


def parameter(entry: Mapping[str, Any], name: str, default: Any = None) -> Any:
    parameters = entry.get("parameters") or {}
    if not isinstance(parameters, dict):
        raise BadRequest("`parameters` should be an object")
    return parameters.get(name, default)


def write_body(
    document: Mapping[str, Any], key: str, tensors: Tensors, binary: Container[str]
) -> tuple[bytes, dict[str, str]]:
    """The body and its headers. The tensors go under `key`, as bytes if named in `binary`."""
    entries, tail = [], []
    for name, array in tensors.items():
        entries.append(entry := header(TensorSpec(name, array.dtype, array.shape)))
        if name in binary:
            tail.append(to_bytes(array))
            entry["parameters"] = {"binary_data_size": len(tail[-1])}
        else:
            entry["data"] = array.ravel()
    text = to_json({**document, key: entries})
    if not tail:
        return text, {"Content-Type": "application/json"}
    headers = {"Content-Type": "application/octet-stream", JSON_LENGTH: str(len(text))}
    return b"".join([text, *tail]), headers


def read_body(body: bytes, json_length: str | None, key: str) -> tuple[dict[str, Any], Tensors]:
    view, at = memoryview(body), len(body)
    if json_length is not None:
        if not (json_length.isdecimal() and len(json_length) < 12 and int(json_length) <= at):
            raise BadRequest(f"{JSON_LENGTH} should be a length within the body")
        at = int(json_length)
    document = json_object(view[:at])
    tensors: dict[str, NDArray[Any]] = {}
    for entry in objects(document, key):
        spec = read_header(entry.get("name"), entry.get("datatype"), entry.get("shape"))
        size = parameter(entry, "binary_data_size")
        if size is None and "data" in entry:
            array = from_values(spec, entry.pop("data"))
        elif type(size) is int and 0 <= size <= len(body) - at:
            array = from_bytes(spec, view[at : at + size])
            at += size
        else:
            raise BadRequest(
                f"{quoted(spec.name)}: needs `data`, or a `binary_data_size` within the body"
            )
        add_once(tensors, spec.name, array)
    if at < len(body):
        raise BadRequest(f"{len(body) - at} bytes of the body belong to no tensor")
    return document, tensors
