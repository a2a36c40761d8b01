"""Feeds a run's recorded inputs to today's controller, and finds the first answer that differs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.clock import to_s
from ..core.errors import InputError
from ..core.interfaces import Decision, Stage, Tick
from ..core.messages import Inbox, Message
from ..scenarios.loader import load
from .events import EventPlayer
from .recording.reader import Recording
from .regression.comparison import Difference
from .run_folder import SCENARIO
from .stage_feed import StageFeed

TOLERANCE = 1e-6
_ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True)
class ReplayResult:
    run: Path
    passed: bool
    periods: int  # Replayed, the one that differs included.
    cut_short: bool  # The recording breaks off, as when its run was killed.
    frames: int  # Put through perception again.
    difference: Difference | None  # The first command, state or choice of stages that differs.
    perception_difference: Difference | None  # The first result of a stage that does.
    # When the answers parted, if that was in their last digits alone: the mark of another CPU.
    rounding_from_s: float | None


def replay(
    run: str | Path,
    *,
    overrides: Sequence[str] = (),
    tolerance: float = TOLERANCE,
    perception: bool = True,
) -> ReplayResult:
    """Perception is rerun too if every frame was recorded, unless `perception` is false.

    It opens no device and runs no simulator, so a hardware run replays like any other.
    """
    if not 0 <= tolerance < np.inf:
        raise InputError(f"the tolerance should be a finite number from 0 up, got {tolerance}")
    recording = Recording(run)
    template, taught = load(recording.folder / SCENARIO, overrides), recording.taught()
    scenario = template.draw()
    wiring = template.task.wire(scenario)
    controller = EventPlayer(scenario, wiring, wiring.controller(taught))
    rerun = perception and recording.has_every_frame
    stages = _RerunStages(wiring.stages(taught) if rerun else {}, tolerance)
    periods, difference, parted, rounding_from_s = 0, None, False, None
    for tick in recording.ticks(pixels=recording.has_every_frame):
        periods += 1
        decision = controller.step(tick.now_ns, stages.inbox_for(tick))
        stages.decision = replace(tick.decision, requests=decision.requests)  # Never recorded.
        answers = _answer(tick.decision), _answer(decision)
        if not parted and (parted := _first(tick, "", *answers, 0.0) is not None):
            rounding_from_s = None if _first(tick, "", *answers, _ROUNDING) else to_s(tick.now_ns)
        if parted and (difference := _first(tick, "", *answers, tolerance)):
            break
    if not periods:
        raise InputError(f"{recording.path}: holds no control period to replay")
    return ReplayResult(
        run=recording.folder,
        passed=difference is None,
        periods=periods,
        cut_short=not recording.finished,
        frames=stages.frames,
        difference=difference,
        perception_difference=stages.difference,
        rounding_from_s=rounding_from_s,
    )


class _RerunStages:
    """Redoes each recorded result from its frame, and delivers it when the original came.

    On hardware that keeps the frames that a busy stage skipped, and the time that it took.
    """

    def __init__(self, stages: Mapping[str, Stage], tolerance: float) -> None:
        self.frames = 0
        self.difference: Difference | None = None
        self.decision = Decision(state="")  # Of the period before.
        self._tolerance = tolerance
        self._feeds = {name: StageFeed(name, stage) for name, stage in stages.items()}

    def inbox_for(self, tick: Tick) -> Inbox:
        inbox = dict(tick.inbox)
        for name, feed in self._feeds.items():
            feed.add(tick.inbox, self.decision)
            if name in inbox:
                inbox[name] = [self._redo(tick, name, recorded) for recorded in inbox[name]]
        return inbox

    def _redo(self, tick: Tick, name: str, recorded: Message) -> Message:
        feed = self._feeds[name]
        while feed.jobs and feed.jobs[0].frame.captured_ns != recorded.captured_ns:
            feed.skip()
        if not feed.jobs:
            cause = f"the frame behind {name}'s result at {to_s(tick.now_ns):.3f} s is not recorded"
            raise InputError(f"{cause}; replay with --no-perception")
        result = replace(feed.process(feed.jobs.popleft()), delivered_ns=recorded.delivered_ns)
        self.frames += 1
        if self.difference is None:
            self.difference = _first(tick, f"stage/{name}", recorded, result, self._tolerance)
        return result


def _answer(decision: Decision) -> dict[str, Any]:
    """Without its signals, which are for plots and move nothing."""
    return {
        "command": decision.commands,
        "state": decision.state,
        "stages": sorted(decision.stages),
        "finished": decision.finished,
        "failure": decision.failure,
    }


def _first(tick: Tick, name: str, recorded: Any, today: Any, tolerance: float) -> Difference | None:
    for signal, expected, actual in _unlike(name, recorded, today, tolerance):
        return Difference(
            signal=signal,
            time_s=to_s(tick.now_ns),
            state=tick.decision.state,
            expected=_plain(expected),
            actual=_plain(actual),
        )
    return None


def _unlike(name: str, a: Any, b: Any, tolerance: float) -> Iterator[tuple[str, Any, Any]]:
    if is_dataclass(a) and type(a) is type(b):
        a, b = vars(a), vars(b)
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        for key in {**a, **b}:
            yield from _unlike(f"{name}/{key}".lstrip("/"), a.get(key), b.get(key), tolerance)
    elif isinstance(a, tuple | list) and isinstance(b, tuple | list) and len(a) == len(b):
        if any(any(_unlike(name, *pair, tolerance)) for pair in zip(a, b, strict=True)):
            yield name, a, b
    elif not _alike(a, b, tolerance):
        yield name, a, b


def _alike(a: Any, b: Any, tolerance: float) -> bool:
    if not any(isinstance(each, float | np.floating | np.ndarray) for each in (a, b)):
        return bool(a == b)
    if a is None or b is None or np.shape(a) != np.shape(b):
        return False
    return np.allclose(b, a, rtol=tolerance, atol=tolerance, equal_nan=True)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return type(value).__name__
    if isinstance(value, tuple | list):
        return [_plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
