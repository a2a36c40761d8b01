"""A driver's own WebSocket to rosbridge, so that no command queues behind another's images."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...core.errors import DeviceError, InputError
from ..driver import Driver
from .messages import MALFORMED, Json, stamp_ns
from .settings import RosSettings

try:
    import roslibpy
except ModuleNotFoundError:
    raise InputError("ROS needs roslibpy; install Twinyard with its `ros` extra") from None

CONNECT_S = 4.0
FIRST_MESSAGE_S = 5.0
FLUSH_S = 0.5
MAX_MESSAGE_BYTES = 1 << 26
_starting = threading.Lock()  # All links share one event loop, which can be started only once.
logging.getLogger("roslibpy").addHandler(logging.NullHandler())
logging.getLogger("twisted").addHandler(logging.NullHandler())


@contextmanager
def reading(topic: str) -> Iterator[None]:
    try:
        yield
    except MALFORMED as error:
        cause = f"it has no field {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise DeviceError(f"cannot use a message on {topic}: {cause}") from None


class RosDriver(Driver):
    """A lost link is never reopened: roslibpy would then send what had queued up meanwhile."""

    settings: RosSettings

    def __init__(self, settings: RosSettings) -> None:
        super().__init__(settings)
        self._ros: Any = None
        self._unheard: set[str] = set()
        self._newest_ns = -1
        self._closed = threading.Event()

    def connect(self) -> None:
        host, port = self.settings.host, self.settings.port
        address, opened, looping = f"{host}:{port}", threading.Event(), threading.Event()

        def closed(_: object) -> None:
            ros.factory.stopTrying()
            self._closed.set()
            if not self._closing.is_set():
                self._fail(f"lost the link to rosbridge at {address}")

        with _starting:
            ros = self._ros = roslibpy.Ros(host, port, transport="twisted")
            ros.factory.continueTrying = False
            ros.factory.setProtocolOptions(
                utf8validateIncoming=False, maxMessagePayloadSize=MAX_MESSAGE_BYTES
            )
            ros.on("close", closed)
            ros.on_ready(opened.set, run_in_thread=False)
            ros.factory.manager.run()
            ros.call_later(0, looping.set)
            looping.wait(CONNECT_S)
        if not self._wait_for(opened.is_set, CONNECT_S):
            raise DeviceError(f"cannot connect to rosbridge at {address}")
        self._subscribe_all()
        if not self._wait_for(lambda: not self._unheard, FIRST_MESSAGE_S):
            topics = " or ".join(sorted(self._unheard))
            raise DeviceError(f"rosbridge at {address} answers, but nothing comes on {topics}")

    def close(self) -> None:
        super().close()
        ros, self._ros = self._ros, None
        if ros is not None and (connector := ros.factory.connector) is not None:
            if ros.is_connected and not self._closed.is_set():
                ros.factory.on_ready(lambda protocol: protocol.send_close())
                self._closed.wait(FLUSH_S)  # Its answer proves that all we sent has arrived.
            ros.call_later(0, lambda: _abort(connector))

    def _subscribe_all(self) -> None:
        raise NotImplementedError

    def _subscribe(
        self, name: str, kind: str, take: Callable[[Json], None], steady: bool = True
    ) -> None:
        """`take` runs on the shared event loop. A `steady` topic must be heard before a run."""

        def hear(message: Json) -> None:
            with reading(name):
                take(message)
            self._unheard.discard(name)

        if steady:
            self._unheard.add(name)
        topic = self._topic(name, kind)
        topic.subscribe(lambda message: self._attempt(lambda: hear(message)))

    def _topic(self, name: str, kind: str) -> Any:
        """Queues of one, so that what is late is dropped. ROS 2's server takes ROS 1's names."""
        return roslibpy.Topic(
            self._ros, name, kind, queue_size=1, queue_length=1, reconnect_on_close=False
        )

    def _publish(self, topic: Any, message: Json) -> None:
        if not self._closed.is_set():
            topic.publish(roslibpy.Message(message))
            self.commands_sent += 1

    def _fresh_stamps(self, message: Json, arrived_ns: int | None = None) -> tuple[int, int] | None:
        """None for a message that is no newer than the last, as a frozen device's is."""
        sent_ns = stamp_ns(message)
        stamps = self._stamps_from(sent_ns, arrived_ns or time.monotonic_ns())
        if sent_ns <= self._newest_ns:
            return None
        self._newest_ns = sent_ns
        return stamps


def _abort(connector: Any) -> None:
    """Nothing that is still unsent may arrive later, as when a cable is put back."""
    if connector.state == "connected":
        connector.transport.abortConnection()
    else:
        connector.disconnect()
