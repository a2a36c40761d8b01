"""A run's progress and verdict, for people to read."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn
from rich.table import Table
from rich.text import Text

from ...core.clock import to_s
from ...core.interfaces import Tick
from ...scenarios.loader import Template
from ...scenarios.schema import Scenario
from ..verdict import Summary, shown

_STYLES = {True: "green", False: "red", None: "yellow"}
_HEADLINES = {True: "PASSED", False: "FAILED", None: "NOT JUDGED"}


@contextmanager
def progress_bar(template: Template, scenario: Scenario) -> Iterator[Callable[[Tick], None]]:
    """An observer that shows the mission's progress on standard error; in a log, as lines."""
    console = Console(stderr=True)
    states = template.task.states
    progress = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[clock]}  {task.fields[state]}", markup=False),
        console=console,
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    title = f"{template.name}, seed {scenario.seed}"
    bar = progress.add_task(title, total=len(states), clock="", state="preparing")
    last_state, last_clock = "", ""

    def show(tick: Tick) -> None:
        nonlocal last_state, last_clock
        state, clock = tick.decision.state, f"{to_s(tick.now_ns):6.1f} s"
        if console.is_terminal and (state, clock) != (last_state, last_clock):
            completed = states.index(state) if state in states else None
            progress.update(bar, completed=completed, clock=clock, state=state)
        elif state != last_state:
            print(f"{clock}  {state}", file=sys.stderr)
        last_state, last_clock = state, clock

    if not console.is_terminal:
        yield show
        return
    with progress:
        yield show


def print_summary(summary: Summary) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    table = Table(box=None, pad_edge=False)
    for heading in ("metric", "value", "required", "margin", ""):
        justify = "right" if heading in ("value", "margin") else "left"
        table.add_column(heading, justify=justify, overflow="fold")  # type: ignore[arg-type]
    for name, each in summary.requirements.items():
        margin = "" if each.margin is None else f"{each.margin:+.3g}"
        status = Text(each.status, _STYLES[each.passed])
        table.add_row(name, shown(each.value), each.wanted, margin, status)
    for name, value in summary.metrics.items():
        if name not in summary.requirements:
            table.add_row(name, shown(value))
    console.print(table)
    headline = Text(_HEADLINES[summary.passed], f"bold {_STYLES[summary.passed]}")
    times = f"{summary.sim_time_s:.1f} s of run time in {summary.wall_time_s:.1f} s"
    console.print()
    console.print(headline, f" {summary.scenario}, seed {summary.seed}: {times}", soft_wrap=True)
    if summary.failure:
        console.print(f"Cause: {summary.failure}", soft_wrap=True)
    if summary.folder:
        console.print(f"Recorded in {summary.folder}", soft_wrap=True)
