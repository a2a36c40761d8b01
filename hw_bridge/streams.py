"""Stream sockets, with each failure as a DeviceError that names the address."""

import socket

from ..core.errors import DeviceError

CONNECT_S = 3.0


def connect_tcp(host: str, port: int) -> socket.socket:
    try:
        link = socket.create_connection((host, port), CONNECT_S)
    except (OSError, UnicodeError) as error:
        raise DeviceError(f"cannot connect to {host}:{port}: {error}") from None
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link


def send(link: socket.socket, address: str, data: bytes) -> None:
    try:
        link.sendall(data)
    except OSError as error:
        raise DeviceError(f"lost the link to {address}: {error}") from None


def receive(link: socket.socket, address: str, most_bytes: int) -> bytes:
    """Empty if nothing came within the socket's timeout."""
    try:
        data = link.recv(most_bytes)
    except TimeoutError:
        return b""
    except OSError as error:
        raise DeviceError(f"lost the link to {address}: {error}") from None
    if not data:
        raise DeviceError(f"{address} closed the link")
    return data
