"""Sums up a campaign's runs: as one JSON object, and as a table with a row for each."""

import csv
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from ...core.whole_file import whole_file
from ..verdict import Summary
from .explanation import Suspect, suspects
from .folder import TABLE, WORST, Campaign, StoredRun
from .plan import Record
from .statistics import Spread, mcnemar_p, spread, wilson_interval

FAILED_OUTRIGHT = -1.0  # The margin given to a failure that no number measures.


class Failure(Record):
    seed: int
    variant: str
    reason: str
    command: str


class RequirementTally(Record):
    wanted: str
    failed: int
    worst_margin: float | None  # In the metric's unit; negative outside the bound.
    worst_seed: int | None


class Outcome(Record):
    runs: int
    passed: int
    pass_rate: float
    pass_rate_interval: tuple[float, float]  # Wilson's, at 95%.
    endings: dict[str, int]
    failures: list[Failure]
    metrics: dict[str, Spread]
    requirements: dict[str, RequirementTally]
    explanation: list[Suspect]
    sim_time_s: float
    run_wall_time_s: float  # The sum over the runs, whenever and wherever they ran.
    retries: int


class Comparison(Record):
    """With the first variant, seed by seed."""

    gained: int  # Seeds that pass here and fail there.
    lost: int
    p_value: float


class VariantOutcome(Outcome):
    label: str
    against_first: Comparison | None


class WorstCase(Record):
    trial: int
    margin: float  # See `worst_margin`.
    requirement: str | None
    failure: str | None
    drawn: dict[str, int | float]
    file: Path


class CampaignSummary(Outcome):
    """What `summary.json` holds. With a sweep, the totals are over all its variants."""

    version: Literal[1] = 1
    scenario: str
    task: str
    first_seed: int
    complete: bool
    variants: list[VariantOutcome]  # Empty without a sweep.
    worst: WorstCase | None  # Of a hunt.
    provenance: dict[str, str]
    folder: Path
    wall_time_s: float | None = None  # Of the command that finished the campaign.

    @property
    def outcomes(self) -> list[Outcome]:
        """Each variant's or, without a sweep, the campaign's own."""
        return [*self.variants] if self.variants else [self]

    def reaches(self, min_pass_rate: float) -> bool:
        """Each variant has to."""
        return all(each.pass_rate >= min_pass_rate for each in self.outcomes)


def worst_margin(run: Summary) -> tuple[float, str | None]:
    """The least margin of any requirement, as a share of its bound, and that requirement.

    One met with nothing to spare, such as no collisions, is left out: it would hide all others.
    """
    margins: list[tuple[float, str | None]] = [
        (FAILED_OUTRIGHT if each.relative_margin is None else each.relative_margin, name)
        for name, each in run.requirements.items()
        if each.relative_margin or each.passed is False
    ]
    if run.ending != "finished":
        margins.insert(0, (FAILED_OUTRIGHT, None))
    return min(margins, key=lambda each: each[0], default=(0.0, None))


class _Tally:
    """Keeps a few numbers of each run, never the run."""

    def __init__(self, campaign: Campaign, *, explain: bool) -> None:
        self._campaign, self._explain = campaign, explain
        self.passes: dict[tuple[int, int], bool] = {}
        self._endings = Counter[str]()
        self._failures: list[Failure] = []
        self._metrics: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._drawn: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._requirements: dict[str, dict[str, Any]] = {}
        self._sim_time_s = self._wall_time_s = 0.0
        self._retries = 0

    def add(self, stored: StoredRun) -> None:
        run = stored.summary
        self.passes[stored.variant, stored.number] = bool(run.passed)
        self._endings[run.ending] += 1
        self._sim_time_s += run.sim_time_s
        self._wall_time_s += run.wall_time_s
        self._retries += getattr(run, "retries", 0)
        if not run.passed:
            failure = Failure(
                seed=run.seed,
                variant=self._campaign.plan.variants[stored.variant].label,
                reason=run.failure or "a requirement could not be measured",
                command=self._campaign.command(stored),
            )
            self._failures.append(failure)
        for name, value in run.metrics.items():
            self._metrics[name].extend([] if value is None else [value])
        for name, value in run.drawn.items() if self._explain else ():
            self._drawn[name].append(value)
        for name, verdict in run.requirements.items():
            empty = {
                "wanted": verdict.wanted,
                "failed": 0,
                "worst_margin": None,
                "worst_seed": None,
            }
            tally = self._requirements.setdefault(name, empty)
            tally["failed"] += verdict.passed is False
            least = math.inf if tally["worst_margin"] is None else tally["worst_margin"]
            if verdict.margin is not None and verdict.margin < least:
                tally.update(worst_margin=verdict.margin, worst_seed=run.seed)

    def fields(self) -> dict[str, Any]:
        """Those of an `Outcome`."""
        runs, passed = len(self.passes), sum(self.passes.values())
        failed = [not each for each in self.passes.values()]
        return {
            "runs": runs,
            "passed": passed,
            "pass_rate": passed / runs if runs else 0.0,
            "pass_rate_interval": wilson_interval(passed, runs),
            "endings": dict(self._endings.most_common()),
            "failures": self._failures,
            "metrics": {name: spread(values) for name, values in self._metrics.items()},
            "requirements": self._requirements,
            "explanation": suspects(self._drawn, failed) if self._drawn else [],
            "sim_time_s": round(self._sim_time_s, 6),
            "run_wall_time_s": round(self._wall_time_s, 3),
            "retries": self._retries,
        }


def summarize(campaign: Campaign) -> CampaignSummary:
    """Of the runs that have ended so far."""
    plan = campaign.plan
    labels = [variant.label for variant in plan.variants if variant.label]
    # A hunt picks its values by earlier results, which would make any p-value false.
    total = _Tally(campaign, explain=not (labels or plan.hunt))
    parts = [_Tally(campaign, explain=True) for _ in labels]
    worst: WorstCase | None = None
    for stored in campaign.runs():
        total.add(stored)
        if parts:
            parts[stored.variant].add(stored)
        margin, requirement = worst_margin(stored.summary)
        if plan.hunt and (worst is None or margin < worst.margin):
            worst = WorstCase(
                trial=stored.number,
                margin=margin,
                requirement=requirement,
                failure=stored.summary.failure,
                drawn=stored.summary.drawn,
                file=campaign.folder / WORST,
            )
    variants = [
        VariantOutcome(
            **part.fields(),
            label=label,
            against_first=_compare(total.passes, index, plan.numbers) if index else None,
        )
        for index, (label, part) in enumerate(zip(labels, parts, strict=True))
    ]
    return CampaignSummary(
        **total.fields(),
        scenario=plan.scenario,
        task=plan.task,
        first_seed=plan.first_seed,
        complete=len(total.passes) == plan.runs * len(plan.variants),
        variants=variants,
        worst=worst,
        provenance=plan.provenance,
        folder=campaign.folder,
    )


def _compare(passes: dict[tuple[int, int], bool], variant: int, seeds: range) -> Comparison:
    pairs = Counter((passes.get((0, seed)), passes.get((variant, seed))) for seed in seeds)
    gained, lost = pairs[False, True], pairs[True, False]
    return Comparison(gained=gained, lost=lost, p_value=mcnemar_p(gained, lost))


def write_table(campaign: Campaign, metrics: list[str]) -> None:
    """It holds no wall-clock time, so the same campaign gives the same bytes."""
    with (
        whole_file(campaign.folder / TABLE, replace=True) as partial,
        partial.open("w", encoding="utf-8", newline="") as file,
    ):
        csv.writer(file).writerows(map(_cell, row) for row in _rows(campaign, metrics))


def _rows(campaign: Campaign, metrics: list[str]) -> Iterator[list[Any]]:
    plan = campaign.plan
    parameters = list(dict.fromkeys(key for each in plan.variants for key in each.parameters))
    heading = ["seed", "variant", "passed", "ending", "failure", "sim_time_s"]
    yield [*heading, *metrics, *parameters, "command"]
    for stored in campaign.runs():
        run, label = stored.summary, plan.variants[stored.variant].label
        row: list[Any] = [run.seed, label, run.passed, run.ending, run.failure, run.sim_time_s]
        row += [*map(run.metrics.get, metrics), *map(run.drawn.get, parameters)]
        yield [*row, campaign.command(stored)]


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value  # Spreadsheets would evaluate it.
