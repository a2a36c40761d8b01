"""One MAVLink connection, shared by the drivers of all devices that name its address."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import ClassVar

from ...core.clock import NS_PER_S, to_ns
from ...core.errors import DeviceError
from ...core.messages import Message
from ..driver import Driver
from ..remote_clock import RemoteClock
from .dialect import Codec, Packet, mav
from .settings import MavlinkSettings
from .transport import Transport

COMPONENT_ID = mav.MAV_COMP_ID_ONBOARD_COMPUTER
SILENT_S = 3.0


class Link:
    _open: ClassVar[dict[str, Link]] = {}
    _opening = threading.Lock()

    def __init__(self, settings: MavlinkSettings) -> None:
        self.users: tuple[MavlinkDriver, ...] = ()
        self.clocks: dict[tuple[int, int], RemoteClock] = defaultdict(RemoteClock)
        self._address, self._system_id = settings.address, settings.system_id
        self._transport = Transport(settings.address)
        self._codec = Codec(settings.system_id, COMPONENT_ID)
        self._sending = threading.Lock()
        self._in_step = False  # A stream may be joined in the middle of a frame.
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)

    @classmethod
    def join(cls, user: MavlinkDriver) -> Link:
        with cls._opening:
            link = cls._open.get(user.settings.address) or cls(user.settings)
            cls._open[link._address] = user.link = link
            link.users += (user,)
            if len(link.users) == 1:
                link._thread.start()
            return link

    def leave(self, user: MavlinkDriver) -> None:
        with self._opening:
            self.users = tuple(each for each in self.users if each is not user)
            if not self.users:
                del self._open[self._address]
                self._closing.set()
                self._thread.join()
                self._transport.close()

    @property
    def delay_ns(self) -> int:
        """How old every reading is when the controller gets it, so that all are of one instant."""
        waits = (
            each.settings.calibration.latency_s + each.settings.buffer_s for each in self.users
        )
        return to_ns(max(waits))

    def send(self, packet: Packet) -> None:
        with self._sending:
            self._transport.send(self._codec.encode(packet))

    def _listen(self) -> None:
        kind, beat_ns = (mav.MAV_TYPE_ONBOARD_CONTROLLER, mav.MAV_AUTOPILOT_INVALID), 0
        try:
            while not self._closing.is_set():
                if time.monotonic_ns() >= beat_ns:
                    beat_ns = time.monotonic_ns() + NS_PER_S
                    self.send(mav.MAVLink_heartbeat_message(*kind, 0, 0, mav.MAV_STATE_ACTIVE, 3))
                data, arrived_ns = self._transport.receive(0.05), time.monotonic_ns()
                for packet in self._codec.decode(data):
                    self._dispatch(packet, arrived_ns)
        except Exception as error:
            reason = str(error) if isinstance(error, DeviceError) else f"the link failed: {error!r}"
            for user in self.users:
                user.fault = user.fault or reason

    def _dispatch(self, packet: Packet, arrived_ns: int) -> None:
        if packet.get_type() == "BAD_DATA":
            for user in self.users if self._in_step else ():
                user.note_garbage(len(packet.data), arrived_ns)
        elif packet.get_srcSystem() == self._system_id:
            self._in_step = True
            self._transport.keep_sender()
            for user in self.users:
                user.hear(packet, arrived_ns)


class MavlinkDriver(Driver):
    """Gives the loop one reading a period, of a fixed age, whenever its messages arrived."""

    settings: MavlinkSettings
    link: Link

    def __init__(self, settings: MavlinkSettings) -> None:
        super().__init__(settings)
        self._period_ns = to_ns(1 / settings.rate_hz)
        self._target = settings.system_id, settings.component_id
        self._heard: dict[str, tuple[int, Packet]] = {}  # The newest of each type, and when.
        self._news = threading.Condition()
        self._garbage: deque[tuple[int, int]] = deque()
        self._sampled_ns: int | None = None
        self._joined = False

    def connect(self) -> None:
        clock = Link.join(self).clocks[self._target]
        self._joined = True
        with Link._opening:
            known_ns = self._latency_ns if clock.latency_ns is None else clock.latency_ns
            clock.latency_ns = min(known_ns, self._latency_ns)

    def read_at(self, now_ns: int) -> list[Message]:
        self._readings.clear()
        if self._sampled_ns is not None and 0 <= now_ns - self._sampled_ns < 0.9 * self._period_ns:
            return []
        captured_ns = now_ns - self.link.delay_ns
        reading = self._sample(captured_ns - self._clock.offset_ns, captured_ns, now_ns)
        if reading is None:
            return []
        self._sampled_ns = now_ns
        return [reading]

    def close(self) -> None:
        super().close()
        if self._joined:
            self._joined = False
            self.link.leave(self)

    def hear(self, packet: Packet, arrived_ns: int) -> None:
        if (packet.get_srcSystem(), packet.get_srcComponent()) != self._target:
            return
        with self._news:
            try:
                if self._take(packet, arrived_ns):
                    self._heard[packet.get_type()] = arrived_ns, packet
            except DeviceError as error:
                self._fail(str(error))
            self._news.notify_all()

    def note_garbage(self, size: int, arrived_ns: int) -> None:
        self._garbage.append((arrived_ns, size))
        while self._garbage[0][0] < arrived_ns - NS_PER_S:
            self._garbage.popleft()
        if not self.fault and sum(n for _, n in self._garbage) > self.settings.garbage_bytes_per_s:
            self._fail("its link carries garbage")

    @property
    def _clock(self) -> RemoteClock:
        return self.link.clocks[self._target]

    def _take(self, packet: Packet, arrived_ns: int) -> bool:
        """Use a message from the device. False if it was meant for someone else."""
        raise NotImplementedError

    def _sample(self, stamp_ns: int, captured_ns: int, delivered_ns: int) -> Message | None:
        """The reading at this time on the sender's clock, if the messages so far give one."""
        raise NotImplementedError

    def _announce(self, stamp_ns: int, arrived_ns: int) -> None:
        """Offer a reading as it arrives, which is what a link check times."""
        if reading := self._sample(stamp_ns, stamp_ns + self._clock.offset_ns, arrived_ns):
            self._deliver(reading)

    def _ask(
        self,
        request: Packet | None,
        reply: str,
        wait_s: float,
        fits: Callable[[Packet], bool] = lambda packet: True,
    ) -> Packet | None:
        """The first fitting message of a type that arrives from now on."""
        since_ns = time.monotonic_ns()

        def answer() -> Packet | None:
            arrived_ns, packet = self._heard.get(reply, (0, None))
            return packet if arrived_ns >= since_ns and fits(packet) else None

        with self._news:
            if request is not None:
                self.link.send(request)
            return self._news.wait_for(answer, wait_s)

    def _command(self, command: int, *parameters: float) -> Packet:
        padded = (*parameters, *[0.0] * (7 - len(parameters)))
        return mav.MAVLink_command_long_message(*self._target, command, 0, *padded)

    def _stream(self, message_id: int, rate_hz: float) -> None:
        self.link.send(self._command(mav.MAV_CMD_SET_MESSAGE_INTERVAL, message_id, 1e6 // rate_hz))
