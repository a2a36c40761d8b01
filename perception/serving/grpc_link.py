"""A client's connection to one server over gRPC."""

from typing import Any
from urllib.parse import urlsplit

import grpc
from google.protobuf.message import DecodeError

from ..onnx_model import Signature, Tensors
from .grpc_messages import MESSAGES, SERVICE, read_tensors, write_tensors
from .refusals import Refusal, Unavailable, refusal_for
from .settings import MAX_REPLY_BYTES
from .tensors import read_header

_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REPLY_BYTES),
    ("grpc.enable_http_proxy", 0),  # Frames go to the address that was named, and nowhere else.
    ("grpc.use_local_subchannel_pool", 1),  # A new link does not inherit an old one's back-off.
)


class GrpcLink:
    def __init__(self, address: str, timeout_s: float) -> None:
        parts = urlsplit(address)
        target = f"dns:///{parts.netloc}"
        if parts.scheme == "grpcs":
            self._channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(), _OPTIONS)
        else:
            self._channel = grpc.insecure_channel(target, _OPTIONS)
        self._timeout_s = timeout_s

    def check_ready(self, name: str, version: str) -> None:
        if not self._call("ModelReady", name=name, version=version).ready:
            raise Unavailable("the model is not ready")

    def describe(self, name: str, version: str) -> Signature:
        reply = self._call("ModelMetadata", name=name, version=version)
        inputs, outputs = (
            tuple(
                read_header(each.name, each.datatype, list(each.shape), least=-1) for each in side
            )
            for side in (reply.inputs, reply.outputs)
        )
        return Signature(inputs, outputs, {each.key: each.value for each in reply.parameters})

    def infer(self, name: str, version: str, inputs: Tensors) -> tuple[str, Tensors]:
        entries, raw = write_tensors(inputs)
        reply = self._call(
            "ModelInfer",
            model_name=name,
            model_version=version,
            inputs=entries,
            raw_input_contents=raw,
        )
        return reply.model_version, read_tensors(reply.outputs, reply.raw_output_contents)

    def _call(self, method: str, **fields: Any) -> Any:
        request = MESSAGES[f"{method}Request"](**fields).SerializeToString()
        try:
            reply = self._channel.unary_unary(f"/{SERVICE}/{method}")(request, self._timeout_s)
            return MESSAGES[f"{method}Response"].FromString(reply)
        except DecodeError:
            raise Refusal("its reply is not the Open Inference Protocol's") from None
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                raise Refusal(f"no answer in {self._timeout_s:g} s") from None
            raise refusal_for(error.code().name, error.details()) from None
