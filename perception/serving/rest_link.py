"""A client's connection to one server over REST."""

import weakref
from collections.abc import Mapping
from functools import cached_property
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.parse import quote, urlsplit

from ..onnx_model import Signature, Tensors
from .refusals import BadRequest, Refusal, refusal_for
from .rest_bodies import BINARY_EXTENSION, JSON_LENGTH, json_object, read_body, write_body
from .settings import MAX_REPLY_BYTES
from .tensors import read_specs


class RestLink:
    def __init__(self, address: str, timeout_s: float) -> None:
        parts = urlsplit(address)
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._connection = kind(parts.netloc, timeout=timeout_s)
        self._root = f"{parts.path}/v2"
        weakref.finalize(self, self._connection.close)

    def check_ready(self, name: str, version: str) -> None:
        self._exchange(f"{self._path(name, version)}/ready")

    def describe(self, name: str, version: str) -> Signature:
        document = json_object(self._exchange(self._path(name, version))[1])
        try:
            inputs, outputs = (read_specs(document.get(key) or ()) for key in ("inputs", "outputs"))
            stated = document.get("parameters") or {}
            return Signature(inputs, outputs, {key: str(each) for key, each in stated.items()})
        except KeyError, TypeError, AttributeError:
            raise Refusal("its model metadata is not the Open Inference Protocol's") from None

    def infer(self, name: str, version: str, inputs: Tensors) -> tuple[str, Tensors]:
        document = {"parameters": {"binary_data_output": True}} if self._binary else {}
        body, headers = write_body(document, "inputs", inputs, inputs if self._binary else ())
        response, reply = self._exchange(f"{self._path(name, version)}/infer", body, headers)
        answer, outputs = read_body(reply, response.getheader(JSON_LENGTH), "outputs")
        return str(answer.get("model_version") or ""), outputs

    @cached_property
    def _binary(self) -> bool:
        extensions = json_object(self._exchange(self._root)[1]).get("extensions")
        return isinstance(extensions, list) and BINARY_EXTENSION in extensions

    def _path(self, name: str, version: str) -> str:
        return f"{self._root}/models/{quote(name)}" + (f"/versions/{version}" if version else "")

    def _exchange(
        self, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> tuple[HTTPResponse, bytes]:
        connection = self._connection
        reused = connection.sock is not None
        try:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            reply = response.read(MAX_REPLY_BYTES)
            whole = not (response.length or response.read(1))
        except (OSError, HTTPException) as error:
            connection.close()
            if reused and isinstance(error, ConnectionError):  # Servers drop idle connections.
                return self._exchange(path, body, headers)
            if isinstance(error, TimeoutError):
                raise Refusal(f"no answer in {connection.timeout:g} s") from None
            cause = error.strerror if isinstance(error, OSError) else None
            raise Refusal(cause or "the reply is not HTTP; is this a gRPC port?") from None
        if not whole:
            connection.close()
            raise Refusal(f"the reply is cut short, or over {MAX_REPLY_BYTES} bytes")
        if response.status != 200:
            raise refusal_for(response.status, _cause(response, reply))
        return response, reply


def _cause(response: HTTPResponse, reply: bytes) -> str:
    try:
        return str(json_object(reply)["error"])
    except BadRequest, KeyError:
        return f"HTTP {response.status} {response.reason}"
