"""Simulated devices on one world, behind the `Rig` interface."""

from collections import deque
from collections.abc import Mapping, Sequence, Set

from ..core.clock import Ticker, to_ns
from ..core.messages import Command, Commands, Inbox, Message
from .settings import DeviceSettings
from .world import World


class SimDevice:
    """Offers what the real device offers, and no more."""

    on_demand = False  # Sampled only while watched, as cameras are.
    measures: Sequence[str] = ()  # The nodes whose poses its readings give.

    def __init__(self, settings: DeviceSettings) -> None:
        self.rate_hz = settings.rate_hz
        self.ticker = Ticker(settings.rate_hz)
        self.latency_ns = to_ns(settings.latency_s)
        self.powered = True

    def sample(self, captured_ns: int, delivered_ns: int) -> Message:
        raise TypeError(f"{type(self).__name__} gives no readings")

    def accept(self, command: Command, now_ns: int) -> None:
        raise TypeError(f"{type(self).__name__} takes no commands")

    def mirror(self, reading: Message) -> None:
        """Pose what it `measures` as a reading says: for display, in a world that never steps."""

    def actuate(self, now_ns: int) -> None:
        """Set motors and forces for the coming physics step."""


class SimRig:
    def __init__(self, world: World, devices: Mapping[str, SimDevice]) -> None:
        self.world = world
        self.devices = devices
        self._in_flight = {name: deque[Message]() for name in devices}
        self._watched: Set[str] = frozenset()
        self._sample()

    @property
    def now_ns(self) -> int:
        return self.world.now_ns

    def watch(self, cameras: Set[str]) -> None:
        self._watched = cameras

    def read(self) -> Inbox:
        inbox: dict[str, list[Message]] = {}
        now_ns = self.world.now_ns
        for name, in_flight in self._in_flight.items():
            while in_flight and in_flight[0].delivered_ns <= now_ns:
                inbox.setdefault(name, []).append(in_flight.popleft())
        return inbox

    def write(self, commands: Commands) -> None:
        for name, command in commands.items():
            self.devices[name].accept(command, self.world.now_ns)

    def advance(self, until_ns: int) -> None:
        while (now_ns := self.world.now_ns) < until_ns:
            for device in self.devices.values():
                device.actuate(now_ns)
            self.world.step()
            if self.world.now_ns >= self._sample_due_ns:
                self._sample()

    def close(self) -> None:
        self.world.close()

    def _sample(self) -> None:
        now_ns = self.world.now_ns
        for name, device in self.devices.items():
            if not device.ticker.fires(now_ns) or (device.on_demand and name not in self._watched):
                continue
            self._in_flight[name].append(device.sample(now_ns, now_ns + device.latency_ns))
        self._sample_due_ns = min([each.ticker.due_ns for each in self.devices.values()], default=0)
