"""The Open Inference Protocol over REST."""

import asyncio
from collections.abc import Callable
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from .refusals import BadRequest, Refusal, Unavailable, quoted
from .rest_bodies import JSON_LENGTH, objects, parameter, read_body, to_json, write_body
from .service import Service


def json_reply(document: Any, status: int = 200) -> web.Response:
    return web.Response(body=to_json(document), status=status, content_type="application/json")


def named_in(request: web.Request) -> tuple[str, str]:
    return request.match_info["name"], request.match_info.get("version", "")


async def receive(request: web.Request, received: Callable[[int], None], limit_s: float) -> bytes:
    """The body, counted as it arrives: its stated length may be absent or, compressed, small."""
    parts = []
    try:
        async with asyncio.timeout(limit_s):
            while part := await request.content.readany():
                received(len(part))
                parts.append(part)
    except TimeoutError:
        raise BadRequest(f"the body did not arrive within {limit_s:g} s") from None
    except web.RequestPayloadError:
        raise BadRequest("the body is not encoded as its headers say") from None
    return b"".join(parts)


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as refusal:
        reply = json_reply({"error": str(refusal)}, refusal.http_status)
        if isinstance(refusal, Unavailable):
            reply.headers["Retry-After"] = "1"
        return reply
    except web.HTTPClientError as error:
        cause = f"{error.reason}: {request.method} {quoted(request.path)}"
        return json_reply({"error": cause}, error.status)


class RestFace:
    def __init__(self, service: Service) -> None:
        self._service = service

    def routes(self) -> list[web.RouteDef]:
        routes = [
            web.get("/v2", self._server),
            web.get("/v2/", self._server),
            web.get("/v2/health/live", self._live),
            web.get("/v2/health/ready", self._ready),
            web.get("/metrics", self._metrics),
        ]
        for model in ("/v2/models/{name}", "/v2/models/{name}/versions/{version}"):
            routes += [
                web.post(f"{model}/infer", self._infer),
                web.get(f"{model}/ready", self._model_ready),
                web.get(model, self._model),
            ]
        return routes

    async def _server(self, request: web.Request) -> web.Response:
        return json_reply(self._service.description)

    async def _live(self, request: web.Request) -> web.Response:
        return json_reply({"live": True})

    async def _ready(self, request: web.Request) -> web.Response:
        ready = self._service.ready
        return json_reply({"ready": ready}, 200 if ready else 400)  # The protocol's "no" is 4xx.

    async def _metrics(self, request: web.Request) -> web.Response:
        return web.Response(text=self._service.metrics())

    async def _model(self, request: web.Request) -> web.Response:
        return json_reply(self._service.describe(*named_in(request)))

    async def _model_ready(self, request: web.Request) -> web.Response:
        endpoint = self._service.catalogue.find(*named_in(request))
        return json_reply({"name": endpoint.name, "ready": True})

    async def _infer(self, request: web.Request) -> web.Response:
        service = self._service
        with service.admitted(request.content_length or 0) as received:
            body = await receive(request, received, service.settings.stall_s)
            endpoint = service.catalogue.find(*named_in(request))
            document, inputs = read_body(body, request.headers.get(JSON_LENGTH), "inputs")
            if not isinstance(document.get("id") or "", str):
                raise BadRequest("`id` should be a string")
            wanted = objects(document, "outputs") if document.get("outputs") else []
            if any(parameter(each, "classification") for each in wanted):
                raise BadRequest("this server has no classification extension")
            usual = parameter(document, "binary_data_output", False)
            outputs = await service.infer(endpoint, inputs, [each.get("name") for each in wanted])
        asked = {each["name"]: parameter(each, "binary_data", usual) for each in wanted}
        reply = {"model_name": endpoint.name, "model_version": str(endpoint.version.number)}
        if document.get("id"):
            reply["id"] = document["id"]
        binary = [name for name in outputs if asked.get(name, usual)]
        body, headers = write_body(reply, "outputs", outputs, binary)
        return web.Response(body=body, headers=headers)
