"""What `calibrate twin` asks of a task: how far its twin's predictions miss a log."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from ..core.arrays import Array
from ..core.clock import to_ns, to_s
from ..core.errors import InputError
from ..core.messages import Commands, Inbox, JointTarget, Message
from .registry import get_task
from .schema import Scenario

Errors = dict[str, Array]  # By quantity with its unit: shaped (windows, samples, axes).
SAMPLES_HZ = 60


@dataclass(frozen=True)
class Channel:
    times_s: Array  # When each row arrived.
    values: Array  # (rows, axes). Angles are unwrapped.

    def at(self, times_s: Array) -> Array:
        return np.stack([np.interp(times_s, self.times_s, each) for each in self.values.T], -1)


@dataclass(frozen=True)
class Log:
    name: str
    channels: Mapping[str, Channel]  # As `device.field`.
    commands: Sequence[tuple[int, Commands]]  # With the time of each; empty if none was logged.

    @property
    def span_s(self) -> tuple[float, float]:
        """What every channel covers."""
        times = [each.times_s for each in self.channels.values()]
        return max(float(each[0]) for each in times), min(float(each[-1]) for each in times)


class Predictor(Protocol):
    """Built from a `Log`. It raises InputError if the log lacks what it needs."""

    horizon_s: float  # How far ahead it predicts, unless told otherwise.

    def can_start(self, start_s: float, horizon_s: float) -> bool: ...

    def errors(self, scenario: Scenario, starts_s: Sequence[float], horizon_s: float) -> Errors:
        """Prediction less measurement, at `sample_times_s` after each start."""


def sample_times_s(horizon_s: float) -> Array:
    count = max(2, round(horizon_s * SAMPLES_HZ))
    return np.linspace(0, horizon_s, count + 1)[1:]


def channel(name: str, times_s: Array, values: Array) -> Channel:
    rows = np.reshape(values, (len(times_s), -1))
    return Channel(times_s, np.unwrap(rows, axis=0) if name.endswith("_rad") else rows)


class Readings:
    """Gathers the measured numbers of devices' messages into channels."""

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self._devices = [name for name, kind in kinds.items() if kind != "camera"]
        self._rows: dict[str, tuple[list[float], list[Array | float]]] = {}

    def add(self, inbox: Inbox) -> None:
        for device in self._devices:
            for message in inbox.get(device, ()):
                self._add(device, message)

    def _add(self, device: str, message: Message) -> None:
        for field in fields(message):
            if isinstance(value := getattr(message, field.name), float | np.ndarray):
                times, rows = self._rows.setdefault(f"{device}.{field.name}", ([], []))
                times.append(to_s(message.delivered_ns))
                rows.append(value)

    def channels(self) -> dict[str, Channel]:
        return {name: channel(name, *map(np.array, each)) for name, each in self._rows.items()}


class Replayed:
    """For any robot that stays near its path without feedback, as arms and wheeled bases do.

    The twin takes the logged commands from the start. Each window compares how readings change.
    """

    horizon_s = 2.0

    def __init__(self, log: Log) -> None:
        if not log.commands:
            raise InputError(
                f"{log.name}: holds no command that was carried out, to drive the twin"
            )
        self._log = log

    def can_start(self, start_s: float, horizon_s: float) -> bool:
        return start_s >= to_s(self._log.commands[0][0])

    def errors(self, scenario: Scenario, starts_s: Sequence[float], horizon_s: float) -> Errors:
        task, end_ns = get_task(scenario.task), to_ns(max(starts_s) + horizon_s + 0.2)
        readings, wiring = Readings(task.devices), task.wire(scenario)
        for name, command in self._log.commands[0][1].items():
            if isinstance(command, JointTarget) and name in wiring.arms:
                given, joints = len(command.position_rad), len(wiring.arms[name].joints)
                if given != joints:
                    raise InputError(
                        f"{self._log.name}: commands {given} joints of {name}, not {joints}"
                    )
        with closing(wiring.simulation()) as rig:
            for now_ns, commands in [*self._log.commands, (end_ns, {})]:
                rig.advance(min(now_ns, end_ns))
                readings.add(rig.read())
                if now_ns >= end_ns:
                    break
                rig.write(commands)
        times = np.add.outer(starts_s, np.r_[0, sample_times_s(horizon_s)])
        errors, predicted = {}, readings.channels()
        for name, measured in self._log.channels.items():
            axes = measured.values.shape[1]
            if name not in predicted or predicted[name].values.shape[1] != axes:
                offered = (f"{key} ({each.values.shape[1]})" for key, each in predicted.items())
                cause = f"the twin has no {name} of {axes} numbers, only {', '.join(offered)}"
                raise InputError(f"{self._log.name}: {cause}")
            misses = predicted[name].at(times) - measured.at(times)
            errors[name] = misses[:, 1:] - misses[:, :1]
        return errors
