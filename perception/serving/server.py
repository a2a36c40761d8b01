"""Puts the server together, and runs it until it is told to stop."""

import asyncio
import gc
import ipaddress
import logging
import os
import signal
import socket
import tempfile
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import grpc
import uvloop
from aiohttp import web

from ...core.errors import InputError
from ...core.typed_file import suggestion
from .catalogue import Catalogue
from .grpc_face import grpc_handler
from .pool import Pool
from .repository import model_folders, network_files, version_folders
from .rest_face import RestFace, errors_as_json
from .servable import Processing
from .service import Service
from .settings import ServerSettings
from .tensorflow_face import TensorFlowFace
from .worker import preload

DRAIN_S = 10.0

OnReady = Callable[[dict[str, Any]], None]

log = logging.getLogger(__name__)


def serve(
    repository: Path,
    processing_of: Callable[[str], Processing],
    imports: Mapping[str, str],
    settings: ServerSettings,
    on_ready: OnReady,
) -> None:
    """Returns after SIGINT or SIGTERM, once the requests in hand are answered.

    `imports` names a module for each model that its workers will need, to load only once.
    """
    models = _checked_models(repository, settings)
    preload(imports[name] for name in models if name in imports)
    with tempfile.TemporaryDirectory(prefix="twinyard-serve-") as scratch:
        catalogue = Catalogue(repository, processing_of, settings, Path(scratch))
        uvloop.run(_serve(catalogue, settings, on_ready))


def _checked_models(repository: Path, settings: ServerSettings) -> list[str]:
    try:
        models = model_folders(repository)
        bare = [folder for folder in (repository, *models.values()) if network_files(folder)]
        if bare and not any(map(version_folders, models.values())):
            raise InputError(
                f"{repository}: should hold MODEL/NUMBER/NETWORK.onnx, but there are networks in "
                f"{bare[0]}; `twinyard model publish` fills a repository"
            )
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
    for name in settings.policies:
        if name is not None and name not in models:
            raise InputError(f"--versions: {repository} has no {name!r} {suggestion(name, models)}")
    return list(models)


async def _serve(catalogue: Catalogue, settings: ServerSettings, on_ready: OnReady) -> None:
    pool, stop = Pool(settings), asyncio.Event()
    service = Service(catalogue, pool, settings)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(settings.host, settings.http_port))
        host, http_port = listener.getsockname()[:2]
        if not ipaddress.ip_address(host).is_loopback:
            log.warning("anyone who can reach %s can use this server: it has no login", host)
        host = f"[{host}]" if ":" in host else host
        rpc, grpc_port = _grpc_server(service, host)

        stack.callback(pool.close)
        await pool.start()
        await catalogue.poll(starting=True)
        jobs = [*map(pool.run, pool.workers), catalogue.watch(), stop.wait()]
        tasks: list[asyncio.Task[Any]] = [asyncio.ensure_future(job) for job in jobs]
        for task in tasks:
            stack.callback(task.cancel)

        app = web.Application(middlewares=[errors_as_json])
        app.add_routes([*RestFace(service).routes(), *TensorFlowFace(service).routes()])
        rest = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=DRAIN_S
        )
        await rest.setup()
        await web.SockSite(rest, listener, backlog=1024).start()
        await rpc.start()
        gc.freeze()
        try:
            on_ready(
                {
                    "rest": f"http://{host}:{http_port}",
                    "grpc": f"grpc://{host}:{grpc_port}",
                    "models": {name: sorted(each) for name, each in catalogue.endpoints.items()},
                }
            )
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()  # A fault in the pool or the watcher must not pass in silence.
        finally:
            await asyncio.gather(rest.cleanup(), rpc.stop(DRAIN_S))


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "no such host"
        raise InputError(f"cannot listen on {host} port {port}: {cause}") from None


def _grpc_server(service: Service, host: str) -> tuple[Any, int]:
    settings = service.settings
    _listen(host.strip("[]"), settings.grpc_port).close()  # gRPC's own error does not say why.
    server = grpc.aio.server(
        handlers=[grpc_handler(service)],
        options=[
            ("grpc.so_reuseport", 0),  # Or a second server would take half of the requests.
            ("grpc.max_receive_message_length", settings.max_request_bytes),
            # A fixed, wide window takes a frame in one piece, without pings to size it.
            ("grpc.http2.bdp_probe", 0),
            ("grpc.http2.lookahead_bytes", 4 << 20),
            ("grpc.http2.max_frame_size", 1 << 20),
            ("grpc.enable_channelz", 0),
        ],
    )
    return server, server.add_insecure_port(f"{host}:{settings.grpc_port}")
