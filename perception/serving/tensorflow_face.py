"""TensorFlow Serving's REST interface: predict, status and metadata."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from aiohttp import web
from numpy.typing import NDArray

from ..onnx_model import Tensors, TensorSpec
from .catalogue import Endpoint
from .refusals import BadRequest, NotFound, quoted
from .rest_bodies import json_object
from .rest_face import json_reply, named_in, receive
from .servable import IMAGE, PIXELS, WHOLE
from .service import Service
from .tensors import numbers

MAX_IMAGES = 64
SIGNATURE = "serving_default"

_TYPE_NAMES = {"float16": "half", "float32": "float", "float64": "double", "object": "string"}


class TensorFlowFace:
    def __init__(self, service: Service) -> None:
        self._service = service

    def routes(self) -> list[web.RouteDef]:
        return [
            route
            for model in ("/v1/models/{name:[^/:]+}", "/v1/models/{name}/versions/{version:[^/:]+}")
            for route in (
                web.post(f"{model}:predict", self._predict),
                web.get(f"{model}/metadata", self._metadata),
                web.get(model, self._status),
            )
        ]

    def _named(self, request: web.Request) -> tuple[str, str]:
        """OpenVINO's client asks for version 0 when it means any."""
        name, version = named_in(request)
        unstated = version == "0" and 0 not in self._service.catalogue.endpoints.get(name, {})
        return name, "" if unstated else version

    async def _status(self, request: web.Request) -> web.Response:
        name, version = self._named(request)
        entries = [
            {
                "version": str(number),
                "state": "AVAILABLE" if served else "END",
                "status": {"error_code": "DATA_LOSS" if cause else "OK", "error_message": cause},
            }
            for number, (served, cause) in self._service.catalogue.states(name).items()
            if version in ("", str(number))
        ]
        if not entries:
            raise NotFound(f"{name} has no version {quoted(version)}")
        return json_reply({"model_version_status": entries})

    async def _metadata(self, request: web.Request) -> web.Response:
        endpoint = self._service.catalogue.find(*self._named(request))
        sides = {"inputs": endpoint.signature.inputs, "outputs": endpoint.signature.outputs}
        signature = {side: {s.name: _described(s) for s in specs} for side, specs in sides.items()}
        spec = {"name": endpoint.name, "version": str(endpoint.version.number)}
        # TensorFlow Serving spells these keys one way and OpenVINO's server the other.
        signatures = dict.fromkeys(("signature_def", "signatureDef"), {SIGNATURE: signature})  # noqa: RUF024
        return json_reply(
            {"model_spec": spec, "modelSpec": spec, "metadata": {"signature_def": signatures}}
        )

    async def _predict(self, request: web.Request) -> web.Response:
        service = self._service
        with service.admitted(request.content_length or 0) as received:
            document = json_object(await receive(request, received, service.settings.stall_s))
            endpoint = service.catalogue.find(*self._named(request))
            columns = _columns(document, [spec.name for spec in endpoint.signature.inputs])
            by_rows = "instances" in document
            del document
            outputs: Mapping[str, Any]
            if endpoint.network == WHOLE:
                outputs = await self._on_images(endpoint, columns.pop(IMAGE.name))
            else:
                specs = endpoint.signature.inputs
                inputs = {s.name: numbers(s.name, s.dtype, columns.pop(s.name)) for s in specs}
                outputs = await service.infer(endpoint, inputs)
            result: Any
            if len(outputs) == 1:
                (result,) = outputs.values()
            else:
                result = _rows(outputs) if by_rows else outputs
        return json_reply({"predictions" if by_rows else "outputs": result})

    async def _on_images(self, endpoint: Endpoint, images: Any) -> dict[str, list[NDArray[Any]]]:
        images = [images] if isinstance(images, dict | str) else images
        if not (isinstance(images, list) and 0 < len(images) <= MAX_IMAGES):
            raise BadRequest(f"'image': should be a list of 1 to {MAX_IMAGES} images")
        requests = [_image(each) for each in images]
        found = await asyncio.gather(*(self._service.infer(endpoint, each) for each in requests))
        return {name: [each[name] for each in found] for name in found[0]}


def _columns(document: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Each input's values, from either of the request's two layouts."""
    if document.get("signature_name") not in (None, "", SIGNATURE):
        raise BadRequest(f"the only signature is {SIGNATURE}")
    if ("instances" in document) == ("inputs" in document):
        raise BadRequest("the request needs either `instances` or `inputs`")

    def by_name(value: Any) -> dict[str, Any]:
        named = isinstance(value, dict) and value.keys() != {"b64"}
        entries: dict[str, Any] = value if named else {names[0]: value}
        if entries.keys() != set(names):
            raise BadRequest(f"the model takes the inputs {names}, not {quoted(list(entries))}")
        return entries

    if "inputs" in document:
        return by_name(document["inputs"])
    instances = document["instances"]
    if not (isinstance(instances, list) and instances):
        raise BadRequest("`instances` should be a list, with one entry or more")
    if not isinstance(instances[0], dict):
        return by_name(instances)
    rows = list(map(by_name, instances))
    return {name: [row[name] for row in rows] for name in names}


def _rows(outputs: Mapping[str, Any]) -> list[dict[str, Any]]:
    try:
        return [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]
    except ValueError, TypeError:
        raise BadRequest("these outputs have no rows in common; ask with `inputs`") from None


def _image(value: Any) -> Tensors:
    text = value.get("b64") if isinstance(value, dict) else value
    if isinstance(text, str):
        return {IMAGE.name: np.array([text], object)}
    return {PIXELS.name: numbers(PIXELS.name, PIXELS.dtype, value)}


def _described(spec: TensorSpec) -> dict[str, Any]:
    shape = {"dim": [{"size": str(side)} for side in spec.shape]}
    dtype = f"DT_{_TYPE_NAMES.get(spec.dtype.name, spec.dtype.name).upper()}"
    return {"name": spec.name, "dtype": dtype, "tensor_shape": shape, "tensorShape": shape}
