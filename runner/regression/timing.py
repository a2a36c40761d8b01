"""How each device and stage kept time in a run: what a twin most often has wrong."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from statistics import median

import numpy as np

from ...core.arrays import Array
from ...core.clock import NS_PER_S, to_s
from ...core.interfaces import Tick
from ...core.messages import GUARD
from ..recording.reader import Series

_LAGS_S = np.arange(0, 1.0005, 0.002)
_PAUSE = 2.5  # A gap of this many usual ones is a source switched off, not a slow one.
_MOST_SAMPLES = 2000
# Readings whose first components are commanded under names of their own.
_COMMANDED_AS = {"attitude_rad": ("roll_rad", "pitch_rad")}


class Timing:
    def __init__(self) -> None:
        self._captured_ns: dict[str, list[int]] = defaultdict(list)
        self._ages_ns: dict[str, list[int]] = defaultdict(list)

    def observe(self, tick: Tick) -> None:
        for name, messages in tick.inbox.items():
            for message in messages if name != GUARD else ():
                self._captured_ns[name].append(message.captured_ns)
                self._ages_ns[name].append(tick.now_ns - message.captured_ns)

    def figures(self, signals: Mapping[str, Series]) -> dict[str, float]:
        """By source: its rate, its messages' age when used, and how late it follows commands."""
        found = {}
        for name, times_ns in self._captured_ns.items():
            if gaps := [b - a for a, b in pairwise(times_ns) if b > a]:
                longest = _PAUSE * median(gaps)
                usual = [gap for gap in gaps if gap <= longest]
                found[f"{name}/rate_hz"] = NS_PER_S * len(usual) / sum(usual)
            found[f"{name}/age_s"] = to_s(sum(self._ages_ns[name])) / len(times_ns)
        for device, command, reading in _followers(signals):
            if (lag_s := following_lag_s(command, reading)) is not None:
                found[f"{device}/lag_s"] = lag_s
        return dict(sorted(found.items()))


def _followers(signals: Mapping[str, Series]) -> Iterator[tuple[str, Series, Series]]:
    """Each device's readings that follow a command of its, with that command."""
    for name, reading in signals.items():
        if not name.startswith("reading/"):
            continue
        _, device, field = name.split("/", 2)
        names = [f"command/{device}/{each}" for each in _COMMANDED_AS.get(field, (field,))]
        if all(each in signals for each in names):
            sent = np.hstack([signals[each].values for each in names])
            if field in _COMMANDED_AS:
                reading = Series(reading.time_ns, reading.values[:, : len(names)])
            yield device, Series(signals[names[0]].time_ns, sent), reading


def following_lag_s(command: Series, reading: Series) -> float | None:
    """The delay, up to a second, that best lays a command over the reading that follows it.

    None if no delay fits much better than another, as when nothing moved.
    """
    if command.values.shape[1] != reading.values.shape[1]:
        return None
    every = slice(None, None, 1 + len(reading.time_ns) // _MOST_SAMPLES)
    sent_s, read_s = command.time_ns / NS_PER_S, reading.time_ns[every] / NS_PER_S
    misfit: Array = np.zeros(len(_LAGS_S))
    for sent, read in zip(command.values.T, reading.values[every].T, strict=True):
        misfit += ((np.interp(read_s - _LAGS_S[:, None], sent_s, sent) - read) ** 2).sum(axis=1)
    return round(float(_LAGS_S[misfit.argmin()]), 3) if misfit.min() < misfit.max() / 10 else None
