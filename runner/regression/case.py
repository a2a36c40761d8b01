"""One scenario: run it, then hold it against its reference or record a new one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from ...core.clock import to_s
from ...core.errors import InputError
from ...core.interfaces import Controller, Tick
from ...core.typed_file import suggestion
from ...core.whole_file import write_whole
from ...scenarios.loader import Template
from ...scenarios.regress import RegressSection
from ...scenarios.task import Task
from ..events import EventPlayer
from ..recording.reader import Series
from ..run import Run, RunInterrupted
from ..verdict import Summary, failure_of
from .comparison import Comparison, Difference, Gap, compare_trajectories, located
from .inputs import InputLog, decoded
from .origin import changes, origin_of
from .reference import (
    Reference,
    inputs_that_fit,
    load_reference,
    packed,
    reference_path,
    single_precision,
)
from .tolerances import REPLAY, Tolerances, matches
from .trajectory import Collector, Trajectory, ending_of

Status = Literal["passed", "failed", "error", "recorded"]

_FEWEST_PERIODS = 25


@dataclass(kw_only=True)
class CaseResult:
    scenario: str
    status: Status
    reference: Path | None = None
    problems: list[str] = field(default_factory=list)  # Why it failed, the earliest cause first.
    differences: list[Difference] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # Of keys, versions and models.
    notes: list[str] = field(default_factory=list)
    worst: Gap | None = None  # What came nearest to its tolerance, or went farthest past it.
    plot: Path | None = None
    update_command: str | None = None
    wall_time_s: float = 0.0


@dataclass(frozen=True, kw_only=True)
class _Rerun:
    fresh: Reference
    summary: Summary
    section: RegressSection
    task: Task
    new_controller: Callable[[], Controller]


class _View(NamedTuple):
    expected: Trajectory
    actual: Trajectory
    comparison: Comparison


def check(template: Template, plot_path: Callable[[], Path]) -> CaseResult:
    """`plot_path` is called only if there is a difference to show."""
    path = reference_path(template.path)
    result = CaseResult(scenario=template.name, status="failed", reference=path)
    if not path.exists():
        result.problems.append(f"it has no reference: {path} is missing")
        return result
    reference, rerun = load_reference(path), _rerun(template)
    expected, actual, section = reference.trajectory, rerun.fresh.trajectory, rerun.section
    _check_patterns(template, section, expected, actual)
    closed = compare_trajectories(expected, actual, Tolerances.closed_loop(section), section.checks)
    views = [_View(expected, actual, closed)]
    if "replay" in section.checks and reference.inputs:
        try:
            views.insert(0, _replayed(reference, rerun))
        except InputError as error:
            result.problems.append(f"the reference's inputs cannot be replayed: {error}")
    elif "replay" in section.checks:
        result.problems.append("its reference was recorded without the replay check's inputs")
    result.differences = sorted(
        (each for view in views for each in view.comparison.differences),
        key=lambda each: each.time_s,
    )
    result.problems += [*(each.describe() for each in result.differences), *_shortfalls(rerun)]
    gaps = [gap for view in views if (gap := view.comparison.worst)]
    result.worst = max(gaps, key=lambda gap: gap.share, default=None)
    if added := sorted(actual.signals.keys() - expected.signals.keys()):
        result.notes.append(f"not in the reference, so not compared: {', '.join(added)}")
    if not result.problems:
        result.status = "passed"
        return result
    result.changes = changes(reference.origin, rerun.fresh.origin)
    if result.differences:
        from .plot import overlay

        # The earliest difference is the nearest to the cause.
        view = next(v for v in views if result.differences[0] in v.comparison.differences)
        label = "run" if view.actual is actual else "replay of the reference's inputs"
        result.plot = plot_path()
        overlay(result.plot, template.name, *view, ("reference", label))
    return result


def record(template: Template) -> CaseResult:
    """A run that misses a requirement, or holds a NaN, leaves the old reference as it is."""
    path, rerun = reference_path(template.path), _rerun(template)
    result = CaseResult(scenario=template.name, status="failed", reference=path)
    fresh, section = rerun.fresh, rerun.section
    _check_patterns(template, section, fresh.trajectory)
    tolerances = Tolerances.closed_loop(section)
    alone = compare_trajectories(fresh.trajectory, fresh.trajectory, tolerances, checks=())
    result.problems = [*(each.describe() for each in alone.differences), *_shortfalls(rerun)]
    if result.problems:
        result.notes.append("nothing was recorded: a reference must be a good run")
        return result
    if "replay" not in section.checks:
        fresh = replace(fresh, inputs=())
    elif steady := _steady_inputs(fresh, rerun):
        fresh = replace(fresh, inputs=steady)
    else:
        differences = _replayed(fresh, rerun).comparison.differences
        result.problems.append(f"it does not replay: {differences[0].describe()}")
        result.notes.append(
            "nothing was recorded: the controller magnifies rounding, or reads pixels or a clock;"
            " widen `replay/...` under `regress.tolerances`, or drop `replay` from `regress.checks`"
        )
        return result
    write_whole(path, packed(fresh))
    kept = fresh.inputs
    if kept and (last_ns := next(decoded(kept[-1:]))[0]) < fresh.trajectory.phases[-1].end_ns - 1:
        result.notes.append(f"the replay check covers the first {to_s(last_ns):.1f} s")
    result.status = "recorded"
    return result


def _steady_inputs(fresh: Reference, rerun: _Rerun) -> Sequence[bytes]:
    """The first inputs, for as long as the controller replays them; none if that is too few.

    With no plant to answer it, a controller may be unstable, and rounding then grows without end.
    """

    def replays(count: int) -> bool:
        return not _replayed(replace(fresh, inputs=lines[:count]), rerun).comparison.differences

    lines = inputs_that_fit(fresh.inputs)
    if replays(count := len(lines)):
        return lines
    while (count := count * 2 // 3) >= _FEWEST_PERIODS:
        # What only just holds here might not on another CPU. And fewer inputs span less, so the
        # tolerance of those that are kept is tighter, and is tried as well.
        if replays(count) and replays(kept := count * 4 // 5):
            return lines[:kept]
    return ()


def _rerun(template: Template) -> _Rerun:
    collector, log = Collector(template.task), InputLog()
    with Run(template) as run:
        episode = run.episode
        assert episode.parts.truth is not None
        world = episode.parts.truth.world

        def note_truth(tick: Tick) -> None:
            for body in episode.task.bodies:
                collector.add_pose(f"truth/{body}", tick.now_ns, world.pose_of(body))
            for fixture in template.task.movable:
                collector.add_pose(f"mount/{fixture}", tick.now_ns, world.mounts[fixture])

        try:
            summary = run.drive([collector.observe, log.observe, note_truth])
        except RunInterrupted:
            raise KeyboardInterrupt from None
    trajectory = collector.trajectory(summary.metrics, ending_of(summary.ending, summary.reason))
    scenario, wiring, taught = episode.scenario, episode.wiring, episode.parts.taught
    origin = origin_of(scenario, summary)
    return _Rerun(
        fresh=Reference(trajectory=_as_stored(trajectory), inputs=log.lines, origin=origin),
        summary=summary,
        section=scenario.regress,
        task=template.task,
        new_controller=lambda: EventPlayer(scenario, wiring, wiring.controller(taught)),
    )


def _as_stored(trajectory: Trajectory) -> Trajectory:
    """So that a tolerance of 0 passes where the two runs are the same."""
    signals = {name: single_precision(each) for name, each in trajectory.signals.items()}
    return replace(trajectory, signals=signals)


def _replayed(reference: Reference, rerun: _Rerun) -> _View:
    """Today's answers to the reference's inputs, against the answers that it recorded."""
    controller, collector, now_ns = rerun.new_controller(), Collector(rerun.task), 0
    recorded, crash = reference.trajectory, list[Difference]()
    for now_ns, inbox in decoded(reference.inputs):
        try:
            decision = controller.step(now_ns, inbox)
        except Exception as error:  # Once it has gone its own way, the inputs may make no sense.
            raised = f"raised {type(error).__name__}: {error}"
            crash.append(
                located(recorded, now_ns, "controller", expected="a decision", actual=raised)
            )
            break
        collector.observe(Tick(now_ns=now_ns, inbox=inbox, decision=decision))
    actual, section = _as_stored(collector.trajectory()), rerun.section
    expected = _decisions(recorded, now_ns + (not crash))
    comparison = compare_trajectories(expected, actual, Tolerances.replayed(section))
    differences = [replace(each, replayed=True) for each in (*comparison.differences, *crash)]
    return _View(expected, actual, replace(comparison, differences=differences))


def _decisions(trajectory: Trajectory, end_ns: int) -> Trajectory:
    """The part that the controller alone decides, before `end_ns`."""
    phases = [
        replace(phase, end_ns=min(phase.end_ns, end_ns))
        for phase in trajectory.phases
        if phase.start_ns < end_ns
    ]
    signals = {
        name: Series(each.time_ns[early], each.values[early])
        for name, each in trajectory.signals.items()
        if name.startswith(("command/", "signal/")) and (early := each.time_ns < end_ns).any()
    }
    return Trajectory(phases=phases, signals=signals)


def _shortfalls(rerun: _Rerun) -> list[str]:
    """A robot that stands still reproduces perfectly, so the run must also do its job."""
    summary, found = rerun.summary, []
    if summary.ending != rerun.section.ending:
        how = f"{summary.ending} ({summary.reason})" if summary.reason else summary.ending
        found.append(f"it ended at {summary.sim_time_s:.3f} s as {how}, not {rerun.section.ending}")
    if missed := failure_of("finished", "", summary.requirements):
        found.append(f"requirements: {missed}")
    return found


def _check_patterns(template: Template, section: RegressSection, *runs: Trajectory) -> None:
    """A misspelt name would leave the default in force without a word."""
    names: Sequence[str] = [
        *(name for each in runs for name in each.signals),
        *(f"timing/{name}" for each in runs for name in each.timing),
        *(f"metric/{name}" for name in template.task.metrics),
        *(f"state/{name}/duration_s" for name in template.task.states),
    ]
    for pattern in section.tolerances:
        # An inherited `signal/*` is no slip, though this file's controller may give no signal.
        if not any(matches(name, pattern.removeprefix(REPLAY)) for name in (*names, "signal/")):
            cause = f"names no signal {suggestion(pattern, names)}"
            raise InputError(template.tree.describe(("regress", "tolerances", pattern), cause))
