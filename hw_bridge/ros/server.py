"""The server's half of rosbridge's protocol, for topics. It shares no code with the drivers."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

from ...core.clock import NS_PER_S
from ...core.errors import InputError
from ..emulator import LOOPBACK, Connection, Emulator, Station

_BAD_ORDER = (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


class Client:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._socket = connection, ServerProtocol()
        self._text = b""

    async def serve(self, obey: Callable[[Client, Any], None]) -> None:
        while data := await self._connection.receive():
            self._socket.receive_data(data)
            for event in self._socket.events_received():
                if isinstance(event, Request):
                    self._socket.send_response(self._socket.accept(event))
                elif isinstance(event, Frame) and event.opcode in (Opcode.TEXT, Opcode.CONT):
                    self._text += event.data
                    if event.fin:
                        self._obey(obey)
            if not self._flush():
                return

    def send(self, text: bytes) -> None:
        if self._socket.state is State.OPEN:
            self._socket.send_text(text)
            self._flush()

    def _obey(self, obey: Callable[[Client, Any], None]) -> None:
        text, self._text = self._text, b""
        try:
            obey(self, json.loads(text))
        except _BAD_ORDER as error:
            self.send(json.dumps({"op": "status", "level": "error", "msg": repr(error)}).encode())

    def _flush(self) -> bool:
        """False once the link should close."""
        chunks = self._socket.data_to_send()
        for chunk in filter(None, chunks):
            self._connection.send(chunk)
        return b"" not in chunks


class RosEmulator(Emulator):
    """Each device has a port, so that its cable can be pulled, but every port has all topics."""

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        version = station.options.get("ros", "1")
        if version not in ("1", "2"):
            raise InputError(f"the ROS version must be 1 or 2, not {version!r}")
        self.ros_2 = version == "2"
        self._epoch_ns = time.time_ns()
        self._kinds: dict[str, tuple[str, ...]] = {}  # Of its topics; any one of them will do.
        self._inputs: dict[str, Callable[[Any], None]] = {}
        self._subscribers: dict[str, dict[Client, list[float]]] = {}  # Least gap, and last time.

    @property
    def wanted(self) -> bool:
        return any(self._subscribers.values())

    def _offer(self, topic: str, kind: str) -> str:
        self._kinds[topic], self._subscribers[topic] = (kind,), {}
        return topic

    def _accept(self, topic: str, take: Callable[[Any], None], *kinds: str) -> str:
        self._kinds[topic], self._inputs[topic] = kinds, take
        return topic

    async def _listen(self, driver: str, **fields: Any) -> dict[str, Any]:
        port = await self.station.network.listen(f"{self.station.name}.ros", self._serve)
        return self._entry(driver, host=LOOPBACK, port=port, rate_hz=self.station.rate_hz, **fields)

    def _header(self, captured_ns: int, frame: str) -> dict[str, Any]:
        stamp = divmod(self._epoch_ns + captured_ns, NS_PER_S)
        names = ("sec", "nanosec") if self.ros_2 else ("secs", "nsecs")
        header = {"stamp": dict(zip(names, stamp, strict=True)), "frame_id": frame}
        return header if self.ros_2 else {"seq": 0, **header}

    def _send(self, topic: str, make: Callable[[], dict[str, Any]]) -> None:
        """`make` is called only if anyone is due a message."""
        now_s, text = time.monotonic(), b""
        for client, pace in self._subscribers[topic].items():
            if now_s - pace[1] >= pace[0]:
                text = text or json.dumps({"op": "publish", "topic": topic, "msg": make()}).encode()
                pace[1] = now_s
                client.send(text)

    def _peers(self) -> list[RosEmulator]:
        others = self.station.emulators.values()
        return [self, *(each for each in others if isinstance(each, RosEmulator))]

    async def _serve(self, connection: Connection) -> None:
        client = Client(connection)
        try:
            await client.serve(self._obey)
        finally:
            for peer in self._peers():
                for subscribers in peer._subscribers.values():
                    subscribers.pop(client, None)

    def _obey(self, client: Client, order: Any) -> None:
        op, topic = order["op"], order["topic"]
        owner = next((peer for peer in self._peers() if topic in peer._kinds), None)
        if owner is None:  # In ROS, a topic that nobody else has is no error, only silent.
            return
        if kind := order.get("type"):
            kind = kind.replace("/msg/", "/") if self.ros_2 else kind
            if kind not in owner._kinds[topic]:
                raise ValueError(f"{topic} is of the type {owner._kinds[topic][0]}, not {kind}")
        if op == "subscribe" and topic in owner._subscribers:
            owner._subscribers[topic][client] = [float(order.get("throttle_rate", 0)) / 1e3, -1e9]
        elif op == "unsubscribe":
            with suppress(KeyError):
                del owner._subscribers[topic][client]
        elif op == "publish" and topic in owner._inputs:
            owner._inputs[topic](order["msg"])
