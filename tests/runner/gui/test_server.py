import http.client
import os
import socket
import time

import pytest
import viser
import zstandard
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from twinyard.runner.gui.server import PrivateServer


@pytest.fixture(scope="module")
def server():
    started = PrivateServer(0)
    yield started
    started.stop()


def handshake(server, host, origin):
    """Always to this server; only the headers name another."""
    port = server.get_port()
    with connect(
        f"ws://{host.format(port)}",
        sock=socket.create_connection(("127.0.0.1", port)),
        origin=origin and origin.format(port),
        subprotocols=[f"viser-v{viser.__version__}"],
        max_size=None,
    ) as link:
        return link.recv(10)


def fetch(server, path="/", host=None):
    link = http.client.HTTPConnection("127.0.0.1", server.get_port())
    link.request("GET", path, headers={"Host": host} if host else {})
    with link.getresponse() as response:
        return response.status, response.getheader("Content-Security-Policy")


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        ("127.0.0.1:{}", "http://127.0.0.1:{}"),
        ("localhost:9999", "http://localhost:9999"),  # Through an SSH tunnel.
    ],
)
def test_its_own_page_connects(server, host, origin):
    assert server.get_host() == "127.0.0.1"
    assert handshake(server, host, origin)


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        ("127.0.0.1:{}", "https://site.example"),
        ("127.0.0.1:{}", "null"),
        ("127.0.0.1:{}", "http://127.0.0.1:1"),  # Another local server's page.
        ("site.example:{}", "http://site.example:{}"),  # DNS rebinding.
        ("localhost.site.example:{}", "http://localhost.site.example:{}"),
    ],
)
def test_no_other_site_connects(server, host, origin):
    with pytest.raises(InvalidStatus, match="403"):
        handshake(server, host, origin)


def test_no_other_site_frames_or_redirects_the_page(server):
    status, policy = fetch(server)
    assert status == 200 and "frame-ancestors 'none'" in policy
    assert fetch(server, host="site.example")[0] == 403
    assert fetch(server, "/?websocket=ws://site.example")[0] == 403
    assert fetch(server, "/?playbackPath=http://site.example/x")[0] == 403


def test_it_opens_no_tunnel(server, monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *_, **__: pytest.fail("a tunnel"))
    assert server.request_share_url() is None


def test_a_page_that_stops_reading_holds_nothing_up_and_then_gets_the_newest(server):
    text, sent = server.gui.add_html(""), 400
    protocol = [f"viser-v{viser.__version__}"]
    options = {"subprotocols": protocol, "max_size": None, "max_queue": 1, "proxy": None}
    with connect(server.url.replace("http", "ws"), **options) as link:
        for index in range(sent):
            text.content = f"frame {index}:{os.urandom(250_000).hex()}"
            server.flush()
            time.sleep(0.002)
        received = 0
        while True:
            packet, received = link.recv(30), received + 1
            size = int.from_bytes(packet[8:16], "little")
            if f"frame {sent - 1}:".encode() in zstandard.decompress(packet[16 : 16 + size]):
                break
    assert received < sent / 4
