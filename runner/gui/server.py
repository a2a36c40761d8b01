"""A viser server that only this computer can reach, and only its own page can command."""

import io
import os
import re
import sys
import webbrowser
from collections.abc import Callable
from contextlib import redirect_stdout
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

HOST = "127.0.0.1"

# Any port, so that an SSH tunnel may use another. A name that merely resolves to this computer
# is another site's, as in DNS rebinding.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")
# With other parameters, a link could have viser's page load content from a stranger's server.
_HARMLESS_PARAMETERS = {"fixedDpr"}
_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; "
    "connect-src 'self' ws://{host} blob: data:; frame-ancestors 'none'"
)


def refusal_of(request: Request) -> str | None:
    hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
    if len(hosts) != 1 or not _OWN_HOST.fullmatch(hosts[0]):
        return f"Open this page as {HOST} or localhost."
    # Browsers always name the page behind a websocket. No origin means a local program.
    if origins not in ([], [f"http://{hosts[0]}"]):
        return "Other sites may not use this server."
    if parse_qs(urlsplit(request.path).query, True).keys() - _HARMLESS_PARAMETERS:
        return "Open this page without parameters."
    return None


class PrivateServer(viser.ViserServer):
    """viser checks neither Host nor Origin and has no hook for it, so its listener is wrapped."""

    def __init__(self, port: int) -> None:
        serve, guarded = websockets.asyncio.server.serve, []

        def guarded_serve(*args: Any, process_request: Callable[..., Any], **options: Any) -> Any:
            def screen(connection: ServerConnection, request: Request) -> Response | None:
                if cause := refusal_of(request):
                    return connection.respond(HTTPStatus.FORBIDDEN, cause + "\n")
                response: Response | None = process_request(connection, request)
                if response is not None:
                    policy = _POLICY.format(host=request.headers["Host"])
                    response.headers["Content-Security-Policy"] = policy
                return response

            guarded.append(True)
            return serve(*args, process_request=screen, **options)

        with patch("websockets.asyncio.server.serve", guarded_serve), _quiet():
            super().__init__(host=HOST, port=port, verbose=False)
        if not guarded:
            self.stop()
            raise RuntimeError(f"viser {viser.__version__} starts its server in an unknown way")

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.get_port()}"

    def request_share_url(self, verbose: bool = True) -> None:
        """Never: it would open a tunnel from the internet to this page."""

    def stop(self) -> None:
        with _quiet():
            super().stop()


def _quiet() -> redirect_stdout[io.StringIO]:
    return redirect_stdout(io.StringIO())


def has_display() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, names))


def open_browser(url: str) -> bool:
    """Without a display, `webbrowser` would start a text browser in the user's terminal."""
    return has_display() and webbrowser.open(url)
