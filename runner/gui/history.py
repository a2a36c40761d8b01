"""What the page remembers of a run: signals, paths, and each camera's pictures."""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Array, Image
from ...core.clock import to_ns, to_s
from ...core.interfaces import Stage, Tick
from ...core.messages import GUARD, Frame, GuardStatus, Message
from ...core.taught import Taught

_RESULT_WAIT_NS = to_ns(0.35)  # A frame is shown bare if no stage has answered within this.
_RECENT_FRAMES = 16


class Track:
    """A growing series. It keeps the width of its first sample."""

    def __init__(self) -> None:
        self._times, self._values, self._width = array("d"), array("d"), 0

    def __len__(self) -> int:
        return len(self._times)

    def add(self, time_s: float, value: ArrayLike) -> None:
        row = np.ravel(value).tolist()
        self._width = self._width or len(row)
        if len(row) == self._width:
            self._times.append(time_s)
            self._values.extend(row)

    def between(self, start_s: float, end_s: float) -> tuple[Array, Array]:
        """The times, and a row of values for each."""
        first, last = bisect_left(self._times, start_s), bisect_right(self._times, end_s)
        values = np.array(self._values[first * self._width : last * self._width])
        return np.array(self._times[first:last]), values.reshape(last - first, self._width)


@dataclass
class Shot:
    """One frame, with what stages made of it."""

    captured_ns: int
    rgb: Image
    results: list[Message] = field(default_factory=list)


class History:
    def __init__(self, stages: Mapping[str, Stage], taught: Taught | None = None) -> None:
        self.taught = taught
        self.signals: dict[str, Track] = defaultdict(Track)
        self.paths: dict[str, Track] = defaultdict(Track)  # Of bodies, in the world.
        self.shots: dict[str, deque[Shot]] = defaultdict(lambda: deque(maxlen=_RECENT_FRAMES))
        self.state = ""
        self.guard: GuardStatus | None = None
        self.read: set[str] = set()  # The cameras that the controller is using.
        self._stage_cameras = {name: stage.camera for name, stage in stages.items()}

    def take(self, tick: Tick, more_signals: Mapping[str, ArrayLike]) -> None:
        self.state = tick.decision.state
        self.read = {self._stage_cameras[name] for name in tick.decision.stages}
        for name, value in {**tick.decision.signals, **more_signals}.items():
            self.signals[name].add(to_s(tick.now_ns), value)
        for name, messages in tick.inbox.items():
            for message in messages:
                if isinstance(message, Frame) and message.rgb.size:
                    self.shots[name].append(Shot(message.captured_ns, message.rgb))
                elif name == GUARD and isinstance(message, GuardStatus):
                    self.guard = message
        for stage, camera in self._stage_cameras.items():
            for result in tick.inbox.get(stage, ()):
                for shot in self.shots[camera]:
                    if shot.captured_ns == result.captured_ns:
                        shot.results.append(result)

    def best_shot(self, camera: str) -> Shot | None:
        """The newest frame with its results, so that they are never drawn on another."""
        shots = self.shots[camera]
        for shot in reversed(shots):
            if shot.results and shots[-1].captured_ns - shot.captured_ns <= _RESULT_WAIT_NS:
                return shot
        return shots[-1] if shots else None
