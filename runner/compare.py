"""Sets any two runs of one task side by side, such as the twin's and the real robot's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.clock import to_s
from ..core.errors import InputError
from ..scenarios.task import Task
from .recording.reader import Recording
from .regression.comparison import Difference, Gap, compare_trajectories
from .regression.origin import changes, origin_of
from .regression.tolerances import Tolerances
from .regression.trajectory import Trajectory, recorded_trajectory


@dataclass(frozen=True, kw_only=True)
class StateRow:
    state: str
    start_s: tuple[float, float]  # In the first run and in the second.
    duration_s: tuple[float, float]
    gaps: list[Gap]  # Each signal's largest difference in this state, worst first.


@dataclass(frozen=True, kw_only=True)
class CompareResult:
    runs: tuple[Path, Path]
    passed: bool
    differences: list[Difference]  # `expected` is the first run's value.
    states: list[StateRow]
    metrics: dict[str, tuple[float | None, float | None]]
    timing: dict[str, tuple[float | None, float | None]]
    not_compared: list[str]  # What one rig cannot measure.
    changes: list[str]  # Of scenario keys, versions and models, from the first to the second.
    plot: Path | None


def compare(
    first: str | Path,
    second: str | Path,
    *,
    overrides: Sequence[str] = (),
    plot: Path | None = None,
) -> CompareResult:
    """The first run is the reference, and its `regress` section sets the tolerances."""
    if plot is not None and (plot.exists() or plot.suffix.lower() != ".png"):
        raise InputError(f"{plot}: the plot needs a new file whose name ends in .png")
    one, two = Recording(first), Recording(second)
    if one.task_name != two.task_name:
        raise InputError(f"{first} is a run of {one.task_name}, but {second} of {two.task_name}")
    template = one.template(overrides)
    scenario, task = template.draw(), template.task
    a, b = _read(one, task), _read(two, task)
    metrics = {name: (a.metrics.get(name), b.metrics.get(name)) for name in task.metrics}
    blind: list[str] = []
    if bool(a.truth()) != bool(b.truth()):
        blind += [name for name in {**a.signals, **b.signals} if name.startswith("truth/")]
        blind += [f"metric/{name}" for name, each in task.metrics.items() if each.needs_truth]
    a, b = _without(a, blind), _without(b, blind)
    section = scenario.regress
    comparison = compare_trajectories(a, b, Tolerances.closed_loop(section), section.checks)
    if plot is not None:
        from .regression.plot import overlay

        overlay(plot, f"{first} against {second}", a, b, comparison, ("first", "second"))
    return CompareResult(
        runs=(one.folder, two.folder),
        passed=not comparison.differences,
        differences=comparison.differences,
        states=[
            StateRow(
                state=pair.expected.state,
                start_s=(to_s(pair.expected.start_ns), to_s(pair.actual.start_ns)),
                duration_s=(to_s(pair.expected.duration_ns), to_s(pair.actual.duration_ns)),
                gaps=pair.gaps,
            )
            for pair in comparison.pairs
        ],
        metrics=metrics,
        timing={
            name: (a.timing.get(name), b.timing.get(name)) for name in {**a.timing, **b.timing}
        },
        not_compared=blind + sorted(b.signals.keys() - a.signals.keys()),
        changes=changes(*(origin_of(r.template().draw(), r.summary()) for r in (one, two))),
        plot=plot,
    )


def _read(recording: Recording, task: Task) -> Trajectory:
    trajectory = recorded_trajectory(recording, task)
    if not trajectory.phases:
        raise InputError(f"{recording.path}: holds no control period to compare")
    return trajectory


def _without(trajectory: Trajectory, names: Sequence[str]) -> Trajectory:
    signals = {name: each for name, each in trajectory.signals.items() if name not in names}
    metrics = {k: each for k, each in trajectory.metrics.items() if f"metric/{k}" not in names}
    return replace(trajectory, signals=signals, metrics=metrics)
