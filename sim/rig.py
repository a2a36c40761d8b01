"""Simulated devices on one world, behind the `Rig` interface."""

from collections import deque
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field

from ..core.clock import Ticker, to_ns
from ..core.messages import Command, Commands, Inbox, Message
from .settings import DeviceSettings
from .world import World


class SimDevice:
    """Offers what the real device offers, and no more."""

    on_demand = False  # Sampled only while watched, as cameras are.

    def __init__(self, settings: DeviceSettings) -> None:
        self.ticker = Ticker(settings.rate_hz)
        self.latency_ns = to_ns(settings.latency_s)
        self.powered = True

    def sample(self, captured_ns: int, delivered_ns: int) -> Message:
        raise TypeError(f"{type(self).__name__} gives no readings")

    def accept(self, command: Command, now_ns: int) -> None:
        raise TypeError(f"{type(self).__name__} takes no commands")

    def actuate(self, now_ns: int) -> None:
        """Set motors and forces for the coming physics step."""


@dataclass
class Link:
    """The wire from one device. Faults act here, so they work on any device."""

    in_flight: deque[Message] = field(default_factory=deque)
    filters: list[Callable[[Message], Message | None]] = field(default_factory=list)


class SimRig:
    def __init__(self, world: World, devices: Mapping[str, SimDevice]) -> None:
        self.world = world
        self.devices = devices
        self.links = {name: Link() for name in devices}
        self._watched: Set[str] = frozenset()
        self._sample()

    @property
    def now_ns(self) -> int:
        return self.world.now_ns

    def watch(self, cameras: Set[str]) -> None:
        self._watched = cameras

    def read(self) -> Inbox:
        inbox: dict[str, list[Message]] = {}
        for name, link in self.links.items():
            while link.in_flight and link.in_flight[0].delivered_ns <= self.now_ns:
                inbox.setdefault(name, []).append(link.in_flight.popleft())
        return inbox

    def write(self, commands: Commands) -> None:
        for name, command in commands.items():
            self.devices[name].accept(command, self.now_ns)

    def advance(self, until_ns: int) -> None:
        while (now_ns := self.world.now_ns) < until_ns:
            for device in self.devices.values():
                device.actuate(now_ns)
            self.world.step()
            self._sample()

    def close(self) -> None:
        self.world.close()

    def _sample(self) -> None:
        now_ns = self.world.now_ns
        for name, device in self.devices.items():
            if not device.ticker.fires(now_ns) or (device.on_demand and name not in self._watched):
                continue
            link = self.links[name]
            message: Message | None = device.sample(now_ns, now_ns + device.latency_ns)
            for alter in link.filters:
                message = message and alter(message)
            if message is not None:
                link.in_flight.append(message)
