"""A run as named signals over time, which is the form in which two runs are compared."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.interfaces import Tick
from ...core.messages import Frame
from ...core.pose import to_quaternion
from ...scenarios.task import Metrics, Task
from ..recording.reader import Recording, Series
from .timing import Timing

ROTATION = "quaternion_xyzw"  # How the name of a rotation ends.


@dataclass(frozen=True)
class Phase:
    """One stay in a mission state, from its first period up to the next state's first."""

    state: str
    start_ns: int
    end_ns: int
    perceiving: bool = False  # A perception stage ran in it.

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns


@dataclass(frozen=True, kw_only=True)
class Trajectory:
    phases: Sequence[Phase]
    signals: Mapping[str, Series]  # Each of shape (samples, components).
    metrics: Metrics = field(default_factory=dict)
    timing: Mapping[str, float] = field(default_factory=dict)  # Such as `arm/lag_s`.
    ending: str = ""  # Such as `finished` or `gave_up: target_lost`.

    def truth(self) -> dict[str, Series]:
        """By body, rows of position, then quaternion xyzw, as `Recording.truth` gives them."""
        found = {}
        for name, turn in self.signals.items():
            if name.startswith("truth/") and name.endswith(ROTATION):
                place = self.signals[name.removesuffix(ROTATION) + "position_m"]
                rows = np.hstack((place.values, turn.values))
                found[name.split("/")[1]] = Series(turn.time_ns, rows)
        return found


class Collector:
    """Gathers a trajectory period by period: commands, device readings and controller signals."""

    def __init__(self, task: Task) -> None:
        self._devices = task.devices
        self._samples: dict[str, list[tuple[int, Array]]] = defaultdict(list)
        self._entries: list[tuple[str, int]] = []
        self._perceiving: set[int] = set()  # By start time.
        self._timing = Timing()
        self._last_ns = 0

    def observe(self, tick: Tick) -> None:
        now_ns, decision = tick.now_ns, tick.decision
        self._last_ns = now_ns
        self._timing.observe(tick)
        if not self._entries or self._entries[-1][0] != decision.state:
            self._entries.append((decision.state, now_ns))
        if decision.stages:
            self._perceiving.add(self._entries[-1][1])
        for device, command in decision.commands.items():
            self._add_fields(f"command/{device}", now_ns, command)
        for device in self._devices:
            # The newest alone, so that a signal has one sample for each time.
            for reading in tick.inbox.get(device, ())[-1:]:
                if not isinstance(reading, Frame):
                    self._add_fields(f"reading/{device}", now_ns, reading)
        for name, value in decision.signals.items():
            self._add(f"signal/{name}", now_ns, value)

    def add_truth(self, body: str, now_ns: int, position: Array, quaternion: Array) -> None:
        self._add(f"truth/{body}/position_m", now_ns, position)
        self._add(f"truth/{body}/{ROTATION}", now_ns, quaternion)

    def add_pose(self, name: str, now_ns: int, X_AB: Array) -> None:
        self._add(f"{name}/position_m", now_ns, X_AB[:3, 3])
        self._add(f"{name}/{ROTATION}", now_ns, to_quaternion(X_AB))

    def trajectory(self, metrics: Metrics | None = None, ending: str = "") -> Trajectory:
        ends = [start_ns for _, start_ns in self._entries[1:]] + [self._last_ns + 1]
        phases = [
            Phase(state, start_ns, end_ns, start_ns in self._perceiving)
            for (state, start_ns), end_ns in zip(self._entries, ends, strict=False)
        ]
        signals = {name: Series.of(samples) for name, samples in self._samples.items()}
        timing = self._timing.figures(signals)
        return Trajectory(
            phases=phases, signals=signals, metrics=metrics or {}, timing=timing, ending=ending
        )

    def _add_fields(self, prefix: str, now_ns: int, record: Any) -> None:
        for name, value in _numeric_fields(record):
            self._add(f"{prefix}/{name}", now_ns, value)

    def _add(self, name: str, now_ns: int, value: Any) -> None:
        symbol, shape = name.rpartition("/")[2], np.shape(value)
        if symbol.startswith("X_") and shape == (4, 4):
            self.add_pose(name, now_ns, value)
        elif symbol.startswith("R_") and shape == (3, 3):
            self._add(f"{name}/{ROTATION}", now_ns, to_quaternion(value))
        else:
            self._samples[name].append((now_ns, np.array(value, float).ravel()))


def _numeric_fields(record: Any) -> Iterator[tuple[str, Any]]:
    for name, value in vars(record).items():
        if not name.endswith("_ns") and np.asarray(value).dtype.kind in "biuf":
            yield name, value


def ending_of(kind: str, reason: str) -> str:
    """Only a controller's reason is a fixed name; a guard's quotes figures that may vary."""
    return f"{kind}: {reason}" if kind == "gave_up" else kind


def recorded_trajectory(recording: Recording, task: Task) -> Trajectory:
    collector = Collector(task)
    for tick in recording.ticks(pixels=False):
        collector.observe(tick)
    for body, series in recording.truth().items():
        for now_ns, row in zip(series.time_ns.tolist(), series.values, strict=True):
            collector.add_truth(body, now_ns, row[:3], row[3:])
    summary = recording.summary()
    if summary is None:
        return collector.trajectory(ending="killed")
    return collector.trajectory(summary.metrics, ending_of(summary.ending, summary.reason))
