"""Injects faults into a simulated rig, by time, by mission state or on request."""

from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Set
from dataclasses import dataclass, replace

import numpy as np

from ..core.clock import to_ns, to_s
from ..core.errors import InputError
from ..core.interfaces import Tick
from ..core.messages import Command, Commands, Inbox, Message
from ..core.pose import transform
from ..core.randomness import stream
from ..core.typed_file import suggestion
from .fault_effects import ON_READINGS, Alter, check_sizes, passage
from .fault_settings import Bias, Delay, Dropout, Fault, Noise, PowerLoss, Push, Timing
from .rig import SimRig

_NEVER_NS = 2**63


@dataclass
class _Span:
    start_ns: int
    end_ns: int = _NEVER_NS


class _Schedule:
    """When a fault holds. Each spell includes its start and excludes its end."""

    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self._visits = [] if timing.at_s is None else [_Span(to_ns(timing.at_s))]

    def change_state(self, left: str | None, entered: str, now_ns: int) -> None:
        if entered == self._timing.in_state:
            self._visits.append(_Span(now_ns + to_ns(self._timing.after_s)))
        elif self._visits and left is not None and left == self._timing.in_state:
            self._visits[-1].end_ns = now_ns
            if self._visits[-1].start_ns >= now_ns:
                self._visits.pop()

    def latest(self, time_ns: int) -> tuple[int, int]:
        """The start and end of the last spell to have begun by this time; empty if none has."""
        timing = self._timing
        if not (count := bisect_right(self._visits, time_ns, key=lambda span: span.start_ns)):
            return 0, 0
        visit = self._visits[count - 1]
        start_ns = visit.start_ns
        if timing.every_s is not None:
            last_ns = min(time_ns, visit.end_ns - 1)
            start_ns = last_ns - (last_ns - start_ns) % to_ns(timing.every_s)
        return start_ns, visit.end_ns if timing.for_s is None else start_ns + to_ns(timing.for_s)

    def holds(self, time_ns: int) -> bool:
        return time_ns < self.latest(time_ns)[1]

    def share(self, from_ns: int, until_ns: int) -> float:
        """How much of one physics step it covers."""
        spells = {self.latest(from_ns), self.latest(until_ns - 1)}
        covered_ns = sum(max(0, min(end, until_ns) - max(start, from_ns)) for start, end in spells)
        return min(1.0, covered_ns / (until_ns - from_ns))


@dataclass
class _Armed:
    fault: Fault
    schedule: _Schedule
    reading_draws: np.random.Generator
    command_draws: np.random.Generator
    spell: tuple[int, Alter] | None = None  # Its start, and what it does to readings.


class FaultyRig:
    """A simulated rig with faults on its links, drives and bodies. Show it each tick: `observe`."""

    def __init__(self, rig: SimRig, faults: Iterable[Fault], seed: int) -> None:
        self._rig, self._world, self._seed = rig, rig.world, seed
        self.devices = rig.devices
        self._armed: list[_Armed] = []
        self._by_target: dict[str, list[_Armed]] = defaultdict(list)
        self._physical: list[_Armed] = []
        self._namesakes = Counter[str]()
        self._state: str | None = None
        self._written_ns: int | None = None
        self._newest: dict[str, Message] = {}
        self._readings: dict[str, deque[Message]] = {name: deque() for name in rig.devices}
        self._commands: dict[str, deque[tuple[int, Command]]] = defaultdict(deque)
        for fault in faults:
            self._arm(fault)

    @property
    def now_ns(self) -> int:
        return self._world.now_ns

    @property
    def faults(self) -> list[Fault]:
        """The scenario's faults, then those injected since. As `faults`, they repeat the run."""
        return [armed.fault for armed in self._armed]

    def active(self) -> list[Fault]:
        return [armed.fault for armed in self._armed if armed.schedule.holds(self.now_ns)]

    def inject(self, fault: Fault) -> Fault:
        """Start a fault now, whatever start it states, and return it with that time as `at_s`.

        Call this on the thread that steps the run.
        """
        start_ns = self.now_ns
        device = None if isinstance(fault, Push) else self.devices[fault.device]
        if self._written_ns == start_ns or (device is not None and device.latency_ns == 0):
            start_ns += 1  # This instant's command or reading has already gone through.
        timed = fault.model_copy(update={"at_s": to_s(start_ns), "in_state": None, "after_s": 0.0})
        if isinstance(timed, Noise | Bias) and timed.device in self._newest:
            check_sizes(timed, self._newest[timed.device])
        self._arm(timed)
        return timed

    def observe(self, tick: Tick) -> None:
        if (state := tick.decision.state) != self._state:
            for armed in self._armed:
                armed.schedule.change_state(self._state, state, tick.now_ns)
            self._state = state

    def watch(self, cameras: Set[str]) -> None:
        self._rig.watch(cameras)

    def read(self) -> Inbox:
        fresh = self._rig.read()
        if not self._armed:
            for name, readings in fresh.items():
                self._newest[name] = readings[-1]
            return fresh
        for name, readings in fresh.items():
            queue = self._readings[name]
            for reading in readings:
                if (altered := self._altered(name, reading)) is None:
                    continue
                if queue and altered.delivered_ns < queue[-1].delivered_ns:  # Never overtakes.
                    altered = replace(altered, delivered_ns=queue[-1].delivered_ns)
                queue.append(altered)
        inbox: dict[str, list[Message]] = {}
        for name, queue in self._readings.items():
            while queue and queue[0].delivered_ns <= self.now_ns:
                inbox.setdefault(name, []).append(queue.popleft())
        return inbox

    def write(self, commands: Commands) -> None:
        now_ns = self._written_ns = self._world.now_ns
        if not self._armed:
            self._rig.write(commands)
            return
        for name, command in commands.items():
            ways = [
                passage(fault, armed.command_draws)
                for armed in self._by_target[name]
                if isinstance(fault := armed.fault, Dropout | Delay)
                and fault.affects != "readings"
                and armed.schedule.holds(now_ns)
            ]
            if not any(way.lost for way in ways):
                # A device shares no clock with its host: it counts a command's life from arrival.
                lasting = replace(command, expires_ns=command.expires_ns - now_ns)
                self._commands[name].append((now_ns + sum(way.delay_ns for way in ways), lasting))
        self._reach_devices()

    def advance(self, until_ns: int) -> None:
        while (self._physical or any(self._commands.values())) and self.now_ns < until_ns:
            self._reach_devices()
            self._push_bodies()
            self._rig.advance(self.now_ns + 1)  # One physics step.
        self._rig.advance(until_ns)

    def close(self) -> None:
        self._rig.close()

    def _arm(self, fault: Fault) -> None:
        target = fault.body if isinstance(fault, Push) else fault.device
        if isinstance(fault, Push) and target not in (links := self._world.handles):
            raise InputError(f"faults: this run has no body {target} {suggestion(target, links)}")
        # Named so that adding a fault of another kind, or elsewhere, leaves these draws alone.
        name = f"faults.{target}.{fault.kind}"
        self._namesakes[name] += 1
        name += f".{self._namesakes[name]}"
        draws = stream(self._seed, f"{name}.readings"), stream(self._seed, f"{name}.commands")
        armed = _Armed(fault, _Schedule(fault), *draws)
        self._armed.append(armed)
        physical = isinstance(fault, Push | PowerLoss)
        (self._physical if physical else self._by_target[target]).append(armed)

    def _altered(self, name: str, reading: Message) -> Message | None:
        """The reading after each fault that held at its capture, in the order of the list."""
        captured_ns, is_first = reading.captured_ns, name not in self._newest
        self._newest[name] = reading
        altered: Message | None = reading
        for armed in self._by_target[name]:
            fault = armed.fault
            if is_first and isinstance(fault, Noise | Bias):
                check_sizes(fault, reading)
            start_ns, end_ns = armed.schedule.latest(captured_ns)
            spared = isinstance(fault, Dropout | Delay) and fault.affects == "commands"
            if altered is None or captured_ns >= end_ns or spared:
                continue
            if armed.spell is None or armed.spell[0] != start_ns:
                armed.spell = start_ns, ON_READINGS[fault.kind](fault, armed.reading_draws)
            altered = armed.spell[1](altered)
        return altered

    def _reach_devices(self) -> None:
        """Switch the drives' power, then hand over the commands that have arrived."""
        now_ns = self.now_ns
        powered: dict[str, bool] = {}
        for armed in self._physical:
            if isinstance(armed.fault, PowerLoss):
                name = armed.fault.device
                powered[name] = powered.get(name, True) and not armed.schedule.holds(now_ns)
                self.devices[name].powered = powered[name]
        for name, queue in self._commands.items():
            while queue and queue[0][0] <= now_ns:
                command = queue.popleft()[1]
                self._rig.write({name: replace(command, expires_ns=command.expires_ns + now_ns)})

    def _push_bodies(self) -> None:
        """A push that covers part of a step acts with that share, so its impulse is exact."""
        world = self._world
        step = world.now_ns, world.now_ns + to_ns(world.step_s)
        for armed in self._physical:
            if isinstance(push := armed.fault, Push) and (share := armed.schedule.share(*step)):
                p_B = push.point_m
                p_W = None if p_B is None else transform(world.pose_of(push.body), np.array(p_B))
                world.push(push.body, share * np.array(push.force_n), p_W)
