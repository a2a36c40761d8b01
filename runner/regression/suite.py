"""Reruns scenarios and holds each against the reference that lies beside it."""

import functools
import re
import shlex
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError, TwinyardError
from ...scenarios.loader import load
from ..run_folder import fresh_folder
from .case import CaseResult, check, record
from .discovery import find_scenarios

_MOST_PROBLEMS = 6


@dataclass(frozen=True, kw_only=True)
class SuiteResult:
    passed: bool
    exit_status: int
    results: list[CaseResult]


def regress(
    paths: Sequence[str | Path] = (),
    *,
    update: bool = False,
    overrides: Sequence[str] = (),
    out: Path | None = None,
    on_result: Callable[[CaseResult], None] = lambda result: None,
) -> SuiteResult:
    """Check scenario files, folders or shipped names; with none, every shipped scenario.

    Only `update` writes references. Plots of failures go to `out`, or to a fresh folder in `runs/`.
    """
    if isinstance(paths, str | Path):
        paths = [paths]
    if update and overrides:
        raise InputError("--set cannot go with --update: a reference is of its file as it stands")
    plot_folder = functools.cache(lambda: out or fresh_folder("regress"))
    results = []
    for name in find_scenarios(paths, update=update):
        started_s = time.perf_counter()
        try:
            template = load(name, overrides)
            plot_path = functools.partial(_free_plot_path, plot_folder, name)
            result = record(template) if update else check(template, plot_path)
        except TwinyardError as error:
            result = CaseResult(scenario=name, status="error", problems=[str(error)])
        except Exception as error:  # One controller's bug must not hide the other results.
            problem = f"it raised {type(error).__name__}: {error}"
            notes = [traceback.format_exc().rstrip()]
            result = CaseResult(scenario=name, status="failed", problems=[problem], notes=notes)
        if result.status == "failed" and result.reference and not update:
            result.update_command = f"twinyard regress --update {shlex.quote(name)}"
        result.wall_time_s = round(time.perf_counter() - started_s, 3)
        on_result(result)
        results.append(result)
    statuses = {result.status for result in results}
    exit_status = InputError.exit_status if "error" in statuses else int("failed" in statuses)
    return SuiteResult(passed=not exit_status, exit_status=exit_status, results=results)


def assert_no_regression(*paths: str | Path) -> None:
    """For pytest: fails with the report that the command line prints."""
    __tracebackhide__ = True
    failed = [result for result in regress(paths).results if result.status != "passed"]
    if failed:
        raise AssertionError("\n".join(map(report, failed)))


def report(result: CaseResult) -> str:
    headline = f"{result.status.upper():<8}  {result.scenario}  ({result.wall_time_s:.1f} s"
    if result.status == "passed" and result.worst and result.worst.share >= 0.005:
        headline += f"; {result.worst.signal} used {result.worst.share:.0%} of its tolerance"
    if result.status == "recorded":
        headline += f"; {result.reference}"
    count = len(result.differences)
    lines = list(result.problems)
    if count > _MOST_PROBLEMS:
        described = {each.describe() for each in result.differences[_MOST_PROBLEMS:]}
        lines = [line for line in lines if line not in described]
        lines.insert(_MOST_PROBLEMS, f"and {count - _MOST_PROBLEMS} more differences (see --json)")
    lines += [f"changed since the reference: {change}" for change in result.changes]
    lines += result.notes
    if result.plot:
        lines.append(f"plot: {result.plot}")
    if result.update_command:
        lines.append(f"to accept today's run as the reference: {result.update_command}")
    return "\n    ".join([headline + ")", *lines])


def _free_plot_path(folder: Callable[[], Path], name: str) -> Path:
    stem = re.sub(r"\W+", "-", str(Path(name).with_suffix("")))[-80:].strip("-")
    path, number = folder() / f"{stem}.png", 1
    while path.exists():
        number += 1
        path = path.with_name(f"{stem}-{number}.png")
    return path
