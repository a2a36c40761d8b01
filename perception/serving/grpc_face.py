"""The Open Inference Protocol over gRPC."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from .grpc_messages import MESSAGES, SERVICE, read_tensors, write_tensors
from .refusals import BadRequest, NotFound, Refusal
from .service import Service

Method = Callable[[Any, int], Awaitable[Mapping[str, Any]]]  # From a request and its size.


def grpc_handler(service: Service) -> Any:
    async def live(request: Any, size: int) -> Mapping[str, Any]:
        return {"live": True}

    async def ready(request: Any, size: int) -> Mapping[str, Any]:
        return {"ready": service.ready}

    async def server(request: Any, size: int) -> Mapping[str, Any]:
        return service.description

    async def model_ready(request: Any, size: int) -> Mapping[str, Any]:
        try:
            service.catalogue.find(request.name, request.version)
        except NotFound:
            return {"ready": False}
        return {"ready": True}

    async def model(request: Any, size: int) -> Mapping[str, Any]:
        fields = service.describe(request.name, request.version)
        entries = [{"key": key, "value": value} for key, value in fields["parameters"].items()]
        return fields | {"parameters": entries}

    async def infer(request: Any, size: int) -> Mapping[str, Any]:
        with service.admitted(size) as received:
            received(size)
            endpoint = service.catalogue.find(request.model_name, request.model_version)
            inputs = read_tensors(request.inputs, request.raw_input_contents)
            outputs = await service.infer(endpoint, inputs, [each.name for each in request.outputs])
        entries, raw = write_tensors(outputs)
        return {
            "model_name": endpoint.name,
            "model_version": str(endpoint.version.number),
            "id": request.id,
            "outputs": entries,
            "raw_output_contents": raw,
        }

    methods = {
        "ServerLive": live,
        "ServerReady": ready,
        "ServerMetadata": server,
        "ModelReady": model_ready,
        "ModelMetadata": model,
        "ModelInfer": infer,
    }
    return grpc.method_handlers_generic_handler(
        SERVICE, {name: _handler(name, method) for name, method in methods.items()}
    )


def _handler(name: str, method: Method) -> Any:
    request_type, reply_type = MESSAGES[f"{name}Request"], MESSAGES[f"{name}Response"]

    async def handle(message: bytes, context: Any) -> Any:
        try:
            fields = await method(request_type.FromString(message), len(message))
            return reply_type(**fields).SerializeToString()
        except DecodeError:
            status, cause = BadRequest.grpc_status, f"the message is not a {name}Request"
        except Refusal as refusal:
            status, cause = refusal.grpc_status, str(refusal)
        return await context.abort(grpc.StatusCode[status], cause)

    return grpc.unary_unary_rpc_method_handler(handle)
