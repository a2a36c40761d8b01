"""The base of every driver. Drivers stamp with `time.monotonic_ns` and never block the loop."""

import threading
import time
from collections import deque
from collections.abc import Callable

from ..core.clock import to_ns
from ..core.errors import DeviceError, TwinyardError
from ..core.messages import Command, Message
from .remote_clock import RemoteClock
from .settings import DriverSettings


class Driver:
    """Calls come in this order: `connect`, `check_ready` and `arm`, `read` and `write`, `close`.

    Before `arm`, a driver sends nothing that moves or powers anything.
    """

    def __init__(self, settings: DriverSettings, backlog: int = 1000) -> None:
        self.settings = settings
        self.fault: str | None = None  # The first thing that went wrong; it stops the robot.
        self.watched = not settings.on_demand
        self.commands_sent = 0  # Messages on the wire that move or power; final once closed.
        self.alive = threading.Event()  # Set by the first reading.
        self._latency_ns = to_ns(settings.calibration.latency_s)
        self._sender_clock = RemoteClock()
        self._sender_clock.latency_ns = self._latency_ns
        self._readings: deque[Message] = deque(maxlen=backlog)
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []

    def connect(self) -> None:
        """Open the links and start listening, or raise DeviceError."""
        raise NotImplementedError

    def check_ready(self) -> None:
        """Raise DeviceError if anything, such as an alarm, forbids arming. Clears nothing."""
        if reason := self._obstacle():
            raise DeviceError(reason)

    def arm(self) -> None:
        """Power the device and take control of it."""

    def notes(self) -> list[str]:
        """What a link check should tell the user besides rates and latencies."""
        return [f"cannot be armed: {reason}"] if (reason := self._obstacle()) else []

    def round_trips_s(self) -> dict[str, list[float]]:
        """Time a few harmless requests on each link that answers any; none if it may be in use."""
        return {}

    def read(self) -> list[Message]:
        return [self._readings.popleft() for _ in range(len(self._readings))]

    def read_at(self, now_ns: int) -> list[Message]:
        """For the period that begins at `now_ns`. A driver may resample its readings to suit."""
        return self.read()

    def write(self, command: Command, stamp_ns: int) -> None:
        """Hand over the command of the period that began at `stamp_ns`."""
        raise TypeError(f"{type(self).__name__} takes no commands")

    def close(self) -> None:
        """Finish sending, give up control and close the links. Safe to call twice."""
        self._closing.set()
        for thread in self._threads:
            thread.join(timeout=5.0)

    def _obstacle(self) -> str | None:
        """What forbids arming, by what the device has said so far."""
        return None

    def _stamps(self) -> tuple[int, int]:
        """The capture and delivery times of a reading that has just arrived."""
        now_ns = time.monotonic_ns()
        return now_ns - self._latency_ns, now_ns

    def _stamps_from(self, sender_ns: int, arrived_ns: int) -> tuple[int, int]:
        """The same for one that its sender stamped, which shows any time spent in a queue."""
        self._sender_clock.note(sender_ns, arrived_ns)
        return sender_ns + self._sender_clock.offset_ns, arrived_ns

    def _wait_for(self, condition: Callable[[], object], timeout_s: float) -> bool:
        """False if it did not come about in time. Raises the driver's fault, if it gets one."""
        deadline = time.monotonic() + timeout_s
        while not (met := bool(condition())) and time.monotonic() < deadline:
            if self.fault:
                raise DeviceError(self.fault)
            time.sleep(0.01)
        return met

    def _deliver(self, reading: Message) -> None:
        self._readings.append(reading)
        self.alive.set()

    def _fail(self, reason: str) -> None:
        self.fault = self.fault or reason

    def _spawn(self, work: Callable[[], None]) -> None:
        """Run a link's loop in a thread. Whatever ends it early becomes the driver's fault."""

        thread = threading.Thread(target=self._attempt, args=(work,), daemon=True)
        thread.start()
        self._threads.append(thread)

    def _attempt(self, work: Callable[[], None]) -> None:
        try:
            work()
        except TwinyardError as error:
            self._fail(str(error))
        except Exception as error:
            self._fail(f"the driver failed: {error!r}")
