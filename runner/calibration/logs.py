"""Reads a run's recording, or a table, as the log that a twin is fitted to."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ...core import messages
from ...core.arrays import Array
from ...core.clock import to_ns
from ...core.errors import InputError
from ...core.messages import Command, Commands
from ...core.number_table import NumberTable, read_table
from ...core.typed_file import suggestion
from ...scenarios.fitting import Log, Readings, channel
from ...scenarios.task import Task
from ..recording.reader import Recording

MAX_DURATION_S = 6 * 3600
TIME = "time_s"
_TIME_HEADER = re.compile(r"(t|time|timestamp)([ _\[(]+[mu\N{MICRO SIGN}n]?s[\])]?)?")
_COMMANDS: dict[str, type[Command]] = {
    "arm": messages.JointTarget,
    "autopilot": messages.AttitudeTarget,
    "base": messages.BaseVelocity,
}


def read_log(path: Path, task: Task, columns: Sequence[str], rate_hz: float | None) -> Log:
    """Each of `columns` is `CHANNEL=A,B,C`. They and `rate_hz` are for tables."""
    if path.is_dir() or path.suffix.lower() == ".mcap":
        log = _recorded(Recording(path), task)
    else:
        log = _tabled(read_table(path), task, columns, rate_hz)
    if not log.channels:
        raise InputError(f"{path}: holds no readings; for a table, name them with --column")
    if log.span_s[1] > MAX_DURATION_S:
        raise InputError(f"{path}: lasts over {MAX_DURATION_S} s; are its times in seconds?")
    return log


def _recorded(recording: Recording, task: Task) -> Log:
    if recording.task_name != task.name:
        raise InputError(f"{recording.folder}: is a run of {recording.task_name}, not {task.name}")
    readings, commands = Readings(task.devices), []
    for tick in recording.ticks(pixels=False):
        readings.add(tick.inbox)
        if tick.decision.commands:
            commands.append((tick.now_ns, tick.decision.commands))
    is_shadow = getattr(recording.summary(), "armed", True) is False
    return Log(str(recording.folder), readings.channels(), [] if is_shadow else commands)


def _tabled(table: NumberTable, task: Task, columns: Sequence[str], rate_hz: float | None) -> Log:
    chosen: dict[str, list[int]] = {}
    numbered: dict[str, list[tuple[int, int]]] = {}
    for index, header in enumerate(table.names):  # As in `arm.position_rad.0`.
        name, _, axis = (
            header.rpartition(".") if header.rpartition(".")[2].isdecimal() else (header, "", "0")
        )
        if name.partition(".")[0] in (*task.devices, *task.bodies) and "." in name:
            numbered.setdefault(name, []).append((int(axis), index))
        elif _TIME_HEADER.fullmatch(header):
            chosen.setdefault(TIME, [index])
    for name, pairs in numbered.items():
        axes, indices = zip(*sorted(pairs), strict=True)
        if axes != tuple(range(axes[0], axes[0] + len(axes))):
            raise InputError(
                f"{table.path}: the columns of {name} should be numbered .0, .1 and so on"
            )
        chosen[name] = list(indices)
    for each in columns:
        name, _, cells = each.partition("=")
        if not (name.strip() and cells.strip()):
            raise InputError(f"--column {each}: should be CHANNEL=A,B,C, such as {TIME}=0")
        chosen[name.strip()] = [table.index(cell) for cell in cells.split(",")]
    clock = chosen.pop(TIME, None)
    if clock is not None:
        times_s = table.times_s(clock[0])
        times_s = times_s - times_s[0]
    elif rate_hz is not None:
        times_s = np.arange(len(table.values)) / rate_hz
    else:
        raise InputError(f"{table.path}: has no times; give --column {TIME}=N, or --rate-hz")
    values = {name: table.columns(indices) for name, indices in chosen.items()}
    channels = {
        name: channel(name, times_s, rows)
        for name, rows in values.items()
        if ".command." not in name
    }
    return Log(str(table.path), channels, _commands(table.path, task, times_s, values))


def _commands(
    path: Path, task: Task, times_s: Array, values: Mapping[str, Array]
) -> list[tuple[int, Commands]]:
    """From channels such as `arm.command.position_rad`. Fields that are not logged are zero."""
    logged: dict[str, dict[str, Array]] = {}
    for name, rows in values.items():
        device, is_command, field = name.partition(".command.")
        if is_command:
            logged.setdefault(device, {})[field] = rows
    commands: list[tuple[int, dict[str, Command]]] = [(to_ns(each), {}) for each in times_s]
    for device, given in logged.items():
        able = [name for name, kind in task.devices.items() if kind in _COMMANDS]
        if device not in able:
            raise InputError(
                f"{path}: no commands are read for {device} {suggestion(device, able)}"
            )
        form = _COMMANDS[task.devices[device]]
        is_number = {each.name: each.type is float for each in fields(form)[1:]}
        for field in given.keys() - is_number.keys():
            raise InputError(f"{path}: {device} takes no {field} {suggestion(field, is_number)}")
        for field, rows in given.items():
            if is_number[field] and rows.shape[1] != 1:
                raise InputError(f"{path}: {device}.command.{field} should be one column")
        zeros = np.zeros_like(next(iter(given.values())))
        for row, (now_ns, each) in enumerate(commands):
            stated: dict[str, Any] = {name: given.get(name, zeros)[row] for name in is_number}
            stated |= {name: float(stated[name][0]) for name in stated if is_number[name]}
            each[device] = form(expires_ns=now_ns + to_ns(0.5), **stated)
    return list(commands) if logged else []
