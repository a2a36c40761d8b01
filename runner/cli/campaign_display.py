"""A campaign's progress and results, for people to read."""

import shlex
import time
from collections.abc import Sequence
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from ..campaign.folder import Campaign, StoredRun
from ..campaign.results import CampaignSummary, Outcome, VariantOutcome, WorstCase
from ..campaign.run import Watcher

_LISTED_FAILURES = 20
_LOG_PERIOD_S = 10.0


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


class ProgressWatcher(Watcher):
    """A bar on standard error; in a log, a line now and then."""

    def __init__(self) -> None:
        self._console = _console(stderr=True)
        self._progress = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.description}"),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._bar = self._progress.add_task("starting", total=None)
        self._total = self._ended = self._failed = self._earlier = 0
        self._logged_s = time.monotonic()

    def note(self, text: str) -> None:
        self._console.print(text)

    def began(self, campaign: Campaign) -> None:
        self._total = campaign.plan.runs * len(campaign.plan.variants)
        self._progress.update(self._bar, total=self._total, description="")
        self.note(f"Saving runs in {campaign.folder}")

    def ended(self, run: StoredRun, *, earlier: bool) -> None:
        self._ended += 1
        self._failed += not run.summary.passed
        self._earlier += earlier
        self._progress.update(self._bar, advance=1, description=f"{self._failed} failed")
        if not self._console.is_terminal and time.monotonic() - self._logged_s > _LOG_PERIOD_S:
            self._logged_s = time.monotonic()
            self.note(f"{self._ended} of {self._total} runs, {self._failed} failed")

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._progress.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._console.is_terminal:
            self._progress.stop()
        if isinstance(error, KeyboardInterrupt):
            self.note(f"Stopped with {self._ended} runs saved. The same command resumes.")
        elif self._earlier:
            self.note(f"Resumed: {self._earlier} of {self._total} runs were there already")


def print_campaign(summary: CampaignSummary, min_pass_rate: float) -> None:
    console = _console()
    for outcome in summary.outcomes:
        if isinstance(outcome, VariantOutcome):
            console.print(outcome.label, style="bold")
        console.print(_metric_table(outcome), "", sep="\n", soft_wrap=False)
        if summary.worst is None:
            _print_failures(console, outcome)
    if summary.variants:
        console.print(_variant_table(summary.variants), "", sep="\n", soft_wrap=False)
    if summary.worst is not None:
        _print_worst(console, summary.worst)
    reached = summary.reaches(min_pass_rate)
    headline = Text("PASSED", "bold green") if reached else Text("FAILED", "bold red")
    # Neither a hunt's trials nor the pooled runs of a sweep are a fair sample.
    rate = "" if summary.worst or summary.variants else f", {_rate(summary)}"
    console.print(headline, f" {summary.scenario}: {summary.passed} of {summary.runs} passed{rate}")
    retries = f", with {summary.retries} retries" if summary.retries else ""
    console.print(f"{summary.sim_time_s:.0f} s of run time in {summary.wall_time_s:.1f} s{retries}")
    console.print(f"Saved in {summary.folder}")


def _rate(outcome: Outcome) -> str:
    low, high = outcome.pass_rate_interval
    return f"{outcome.pass_rate:.1%} (95% interval {low:.1%} to {high:.1%})"


def _table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column(headings[0], overflow="fold")
    for heading in headings[1:]:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def _metric_table(outcome: Outcome) -> Table:
    table = _table("metric", "mean", "p50", "p95", "min", "max", "required", "failed")
    for name, each in outcome.metrics.items():
        values = (each.mean, each.p50, each.p95, each.min, each.max)
        cells = ["-" if value is None else f"{value:.3g}" for value in values]
        if tally := outcome.requirements.get(name):
            failed = Text(str(tally.failed), "red" if tally.failed else "green")
            table.add_row(name, *cells, tally.wanted, failed)
        elif each.count:  # A task's other scenarios may be all that measure it.
            table.add_row(name, *cells)
    return table


def _variant_table(variants: Sequence[VariantOutcome]) -> Table:
    table = _table("variant", "passed", "95% interval", "gained", "lost", "p")
    for each in variants:
        low, high = each.pass_rate_interval
        cells = [each.label, f"{each.passed} of {each.runs}", f"{low:.1%} to {high:.1%}"]
        if pair := each.against_first:
            cells += [str(pair.gained), str(pair.lost), f"{pair.p_value:.2g}"]
        table.add_row(*cells)
    return table


def _print_failures(console: Console, outcome: Outcome) -> None:
    if not outcome.failures:
        return
    for failure in outcome.failures[:_LISTED_FAILURES]:
        console.print(f"Seed {failure.seed}: {failure.reason}\n  {failure.command}")
    if (more := len(outcome.failures) - _LISTED_FAILURES) > 0:
        console.print(f"And {more} more, in runs.csv")
    clear = [each for each in outcome.explanation if each.significant]
    if outcome.explanation:
        unclear = "No parameter explains the failures better than chance would. The nearest:"
        console.print("", "Failures gather where:" if clear else unclear, sep="\n")
    for each in clear or outcome.explanation[:1]:
        console.print(
            f"  {each.parameter} {each.condition}: {each.failed} of {each.runs} fail, against "
            f"{each.other_failed} of {each.other_runs} elsewhere (p = {each.p_value:.1g})"
        )
    console.print()


def _print_worst(console: Console, worst: WorstCase) -> None:
    margin = f"{worst.requirement} has {worst.margin:.1%} of its bound to spare"
    cause = worst.failure or (margin if worst.requirement else "no requirement has a margin")
    console.print(f"The worst case is trial {worst.trial}: {cause}")
    console.print(f"  {shlex.join(['twinyard', 'run', str(worst.file)])}\n")
