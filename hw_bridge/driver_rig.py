"""Real devices behind the `Rig` interface."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ..core.clock import to_s
from ..core.errors import DeviceError
from ..core.messages import Commands, Inbox, Message
from .driver import Driver
from .settings import DriverSettings

FIRST_READING_S = 5.0


def bring_up(driver: Driver) -> None:
    """Connect, and wait for proof that readings flow."""
    driver.connect()
    deadline = time.monotonic() + FIRST_READING_S
    while not driver.alive.wait(0.02):
        if driver.fault or time.monotonic() > deadline:
            raise DeviceError(driver.fault or f"connected, but silent for {FIRST_READING_S:g} s")


class DriverRig:
    """Its clock steps from one `advance` to the next, never ahead of the wall clock.

    So a loop that falls behind and catches up still sees even periods, each with the readings
    that had arrived by then. Until `arm` is called, commands go nowhere.
    """

    def __init__(self, devices: Mapping[str, DriverSettings]) -> None:
        self.drivers = {name: settings.build() for name, settings in devices.items()}
        self._on_demand = [name for name, settings in devices.items() if settings.on_demand]
        self._armed = False
        self.start_clock()

    def connect(self) -> None:
        self._on_all(bring_up)

    def arm(self, called_off: Callable[[], bool] = lambda: False) -> None:
        """Arm every device, once all are ready. The checks take seconds, so it asks after them."""
        self._on_all(lambda driver: driver.check_ready(), "refused to arm: ")
        if fault := self.fault:
            raise DeviceError(f"refused to arm: {fault}")
        if not called_off():
            self._on_all(lambda driver: driver.arm(), "could not arm: ")
            self._armed = True

    def start_clock(self) -> None:
        self.now_ns = 0
        self._arrived: dict[str, deque[Message]] = {name: deque() for name in self.drivers}
        self._epoch_ns = time.monotonic_ns()

    @property
    def wall_ns(self) -> int:
        return time.monotonic_ns() - self._epoch_ns

    @property
    def fault(self) -> str | None:
        faults = (f"{name}: {each.fault}" for name, each in self.drivers.items() if each.fault)
        return next(faults, None)

    @property
    def commands_sent(self) -> int:
        return sum(driver.commands_sent for driver in self.drivers.values())

    def watch(self, cameras: Set[str]) -> None:
        for name in self._on_demand:
            self.drivers[name].watched = name in cameras

    def read(self) -> Inbox:
        inbox: dict[str, list[Message]] = {}
        for name, arrived in self._arrived.items():
            arrived.extend(
                replace(
                    reading,
                    captured_ns=reading.captured_ns - self._epoch_ns,
                    delivered_ns=reading.delivered_ns - self._epoch_ns,
                )
                for reading in self.drivers[name].read_at(self._epoch_ns + self.now_ns)
                if reading.captured_ns >= self._epoch_ns
            )
            while arrived and arrived[0].delivered_ns <= self.now_ns:
                inbox.setdefault(name, []).append(arrived.popleft())
        return inbox

    def write(self, commands: Commands) -> None:
        if self._armed:
            for name, command in commands.items():
                self.drivers[name].write(command, self._epoch_ns + self.now_ns)

    def advance(self, until_ns: int) -> None:
        time.sleep(max(0.0, to_s(until_ns - self.wall_ns)))
        self.now_ns = until_ns

    def close(self) -> None:
        self._armed = False
        self._on_all(lambda driver: driver.close())

    def _on_all(self, action: Callable[[Driver], None], prefix: str = "") -> None:
        """Act on all drivers at once, and report every one that fails."""
        with ThreadPoolExecutor(max(1, len(self.drivers))) as pool:
            futures = {name: pool.submit(action, each) for name, each in self.drivers.items()}
        problems = []
        for name, future in futures.items():
            try:
                future.result()
            except DeviceError as error:
                problems.append(f"{name}: {error}")
        if problems:
            raise DeviceError(prefix + "; ".join(problems))
