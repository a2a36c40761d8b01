"""What all emulators share: the network between them and a driver, and their place in the twin."""

import asyncio
import errno
import json
import random
import socket
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, cast

from ..core.errors import DeviceError
from ..core.kinematics import SerialArm
from ..core.lens import Lens
from ..core.messages import Command, Message

LOOPBACK = "127.0.0.1"
MAX_UNSENT_BYTES = 1 << 20  # Past this, a client that does not read loses what is sent to it.
MAX_LINE_BYTES = 4096
FORGET_S = 5.0  # A UDP client that is silent for this long is sent no more.

type Peer = tuple[str, int]
type Serve = Callable[["Connection"], Awaitable[None]]


@dataclass
class Network:
    """Delays each message, both ways, and logs the bytes that drivers send."""

    delay_s: float = 0.0
    jitter_s: float = 0.0  # A further delay, drawn evenly up to this.
    log: IO[str] | None = None
    draws: random.Random = field(default_factory=random.Random)
    connections: set[Connection | DatagramPort] = field(default_factory=set)
    _cut: set[str] = field(default_factory=set)
    _servers: list[asyncio.Server] = field(default_factory=list)
    _reserved: dict[int, socket.socket] = field(default_factory=dict)

    def reserve(self, tcp: Sequence[int], udp: Sequence[int] = ()) -> str:
        """For clients with fixed ports: the first loopback address where all are free."""
        for last in range(1, 255):
            if tcp[0] in self._reserved:
                return str(self._reserved[tcp[0]].getsockname()[0])
            try:
                self._reserved |= _bind_all(f"127.0.0.{last}", tcp, udp)
            except OSError as error:
                if error.errno != errno.EADDRINUSE:  # Only Linux has more than the first.
                    break
        ports = ", ".join(map(str, [*tcp, *udp]))
        raise DeviceError(f"the emulator needs the ports {ports}, and another program has one")

    async def listen(self, link: str, serve: Serve, port: int = 0) -> int:
        """Serve TCP clients on a reserved port, or a free one. `link` is `device.purpose`."""
        listener = self._reserved[port] if port else socket.create_server((LOOPBACK, 0))
        self._servers.append(await asyncio.start_server(self._acceptor(link, serve), sock=listener))
        return int(listener.getsockname()[1])

    async def listen_unix(self, link: str, serve: Serve, path: Path) -> None:
        self._servers.append(await asyncio.start_unix_server(self._acceptor(link, serve), path))

    async def listen_udp(
        self, link: str, receive: Callable[[bytes, Peer], None], port: int = 0
    ) -> DatagramPort:
        """Serve UDP clients on a reserved port, or a free one."""
        served = DatagramPort(self, link, receive)
        where: Any = {"sock": self._reserved[port]} if port else {"local_addr": (LOOPBACK, 0)}
        await asyncio.get_running_loop().create_datagram_endpoint(lambda: served, **where)
        self.connections.add(served)
        return served

    def cut(self, target: str) -> None:
        """Pull the cable of a link, or of all of a device's links: silence, with no hang-up."""
        self._cut.add(target)

    def mend(self, target: str) -> None:
        self._cut.discard(target)

    def carries(self, link: str) -> bool:
        return self._cut.isdisjoint((link, link.partition(".")[0]))

    def garble(self, target: str) -> None:
        for connection in self.connections:
            if target in (connection.link, connection.link.partition(".")[0]):
                connection.send(self.draws.randbytes(61))

    def note(self, link: str, **fields: Any) -> None:
        if self.log is not None:
            self.log.write(json.dumps({"time_s": time.time(), "link": link, **fields}) + "\n")
            self.log.flush()

    def close(self) -> None:
        for server in self._servers:
            server.close()
        for connection in self.connections:
            connection.close()
        for reserved in self._reserved.values():
            asyncio.get_running_loop().call_soon(reserved.close)  # After the loop lets go of it.

    def _acceptor(
        self, link: str, serve: Serve
    ) -> Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]:
        async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            connection = Connection(self, link, reader, writer)
            self.connections.add(connection)
            self.note(link, event="connected")
            try:
                with suppress(asyncio.CancelledError):
                    await serve(connection)
            finally:
                connection.close()
                self.connections.discard(connection)

        return accept


def _bind_all(host: str, tcp: Sequence[int], udp: Sequence[int]) -> dict[int, socket.socket]:
    with ExitStack() as stack:
        bound = {port: stack.enter_context(socket.create_server((host, port))) for port in tcp}
        for port in udp:
            bound[port] = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            bound[port].bind((host, port))
        stack.pop_all()
    return bound


class _Lane:
    """One direction of a connection. It delays but, like TCP, never reorders."""

    def __init__(self, network: Network, arrive: Callable[[bytes], None]) -> None:
        self._network, self._arrive = network, arrive
        self._in_flight: deque[bytes] = deque()
        self._due = 0.0

    def carry(self, data: bytes) -> None:
        network, loop = self._network, asyncio.get_running_loop()
        if not network.delay_s and not network.jitter_s:
            return self._arrive(data)
        delay_s = network.delay_s + network.draws.uniform(0.0, network.jitter_s)
        self._due = max(self._due, loop.time() + delay_s)
        self._in_flight.append(data)
        loop.call_at(self._due, lambda: self._arrive(self._in_flight.popleft()))
        return None


class Connection:
    def __init__(
        self,
        network: Network,
        link: str,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self.link = link
        self._network, self._writer = network, writer
        if (stream := writer.get_extra_info("socket")).family != socket.AF_UNIX:
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._received: asyncio.Queue[bytes] = asyncio.Queue()
        self._outward = _Lane(network, self._write)
        self._pump = asyncio.create_task(self._read(reader, _Lane(network, self._arrive)))

    async def receive(self) -> bytes:
        """The bytes of one `recv`; empty once the connection has closed."""
        return await self._received.get()

    async def lines(self) -> AsyncIterator[str]:
        """Until the connection closes, or a line is too long to be a command."""
        rest = b""
        while len(rest) <= MAX_LINE_BYTES and (data := await self.receive()):
            *lines, rest = (rest + data).split(b"\n")
            for line in lines:
                yield line.decode("ascii", "replace").rstrip()

    async def closed(self) -> None:
        while await self.receive():
            pass

    def send(self, data: bytes) -> None:
        self._outward.carry(data)

    def close(self) -> None:
        self._pump.cancel()
        self._writer.close()
        self._received.put_nowait(b"")

    async def _read(self, reader: asyncio.StreamReader, lane: _Lane) -> None:
        with suppress(OSError):
            while data := await reader.read(4096):
                lane.carry(data)
        lane.carry(b"")

    def _arrive(self, data: bytes) -> None:
        if self._network.carries(self.link):
            self._network.note(self.link, **({"hex": data.hex()} if data else {"event": "closed"}))
            self._received.put_nowait(data)

    def _write(self, data: bytes) -> None:
        transport = self._writer.transport
        stuck = transport.is_closing() or transport.get_write_buffer_size() > MAX_UNSENT_BYTES
        if not stuck and self._network.carries(self.link):
            self._writer.write(data)


class DatagramPort(asyncio.DatagramProtocol):
    """Sends to every client that it has lately heard from."""

    def __init__(self, network: Network, link: str, receive: Callable[[bytes, Peer], None]) -> None:
        self.link = link
        self.only_peer: Peer | None = None  # If set, it alone is sent to, however silent it is.
        self._network, self._receive = network, receive
        self._clients: dict[Peer, tuple[float, _Lane]] = {}  # When each was heard, and its way in.
        self._outward = _Lane(network, self._write)

    @property
    def number(self) -> int:
        return int(self._transport.get_extra_info("sockname")[1])

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, data: bytes, addr: tuple[Any, ...]) -> None:
        known = self._clients.get(addr)
        lane = known[1] if known else _Lane(self._network, lambda data: self._arrive(data, addr))
        self._clients[addr] = time.monotonic(), lane
        lane.carry(data)

    def send(self, data: bytes) -> None:
        self._outward.carry(data)

    def close(self) -> None:
        self._transport.close()

    def _arrive(self, data: bytes, peer: Peer) -> None:
        if self._network.carries(self.link):
            self._network.note(self.link, hex=data.hex())
            self._receive(data, peer)

    def _write(self, data: bytes) -> None:
        for peer, (heard_s, _) in list(self._clients.items()):
            if time.monotonic() - heard_s > FORGET_S:
                del self._clients[peer]
        if self._network.carries(self.link) and not self._transport.is_closing():
            for peer in [self.only_peer] if self.only_peer else self._clients:
                self._transport.sendto(data, peer)


@dataclass(frozen=True, kw_only=True)
class Station:
    """One device of the twin, as its emulator is told of it."""

    name: str
    network: Network
    clock: Callable[[], int]  # The twin's time, in ns, as the wall clock has it.
    rate_hz: float
    latency_s: float
    arm: SerialArm | None = None
    lens: Lens | None = None
    options: Mapping[str, str] = field(default_factory=dict)  # Such as `byte_order`.
    emulators: Mapping[str, Emulator] = field(default_factory=dict)  # All of the rig's.


class Emulator:
    """Serves one simulated device. `command` and the properties run on the twin's thread."""

    def __init__(self, station: Station) -> None:
        self.station = station
        self.actions: dict[str, Callable[..., None]] = {}  # What the operator can do, by name.

    @property
    def wanted(self) -> bool:
        """Whether anyone would see a reading, for devices that are sampled only on demand."""
        return True

    @property
    def steered(self) -> bool:
        """False while the device is left to its own control, as an aircraft is to its pilot's."""
        return True

    async def start(self, first: Message) -> dict[str, Any]:
        """Listen, and return the device's entry for a rig file."""
        raise NotImplementedError

    def publish(self, reading: Message) -> None:
        raise NotImplementedError

    def command(self, now_ns: int) -> Command | None:
        """What the device's drives are told at this time, which is never in the future."""
        return None

    def report(self) -> dict[str, Any]:
        """Counts for the emulator's summary."""
        return {}

    def close(self) -> None:
        """Remove whatever it made besides its links."""

    def _entry(self, driver: str, **fields: Any) -> dict[str, Any]:
        network = self.station.network
        latency_s = self.station.latency_s + network.delay_s + network.jitter_s / 2
        calibration = {"latency_s": round(latency_s, 6)}
        return {"driver": driver, **fields, "calibration": calibration}
