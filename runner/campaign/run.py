"""Runs a campaign, or what is left of it."""

import pickle
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError
from ...core.whole_file import write_whole
from ...scenarios.loader import Template
from ..run_folder import RUNS, SUMMARY
from ..verdict import Summary, judge
from .crew import Brief, Order, Reply
from .dispatch import Backend, dask_backend, dispatch, local_backend
from .folder import WORST, Campaign, StoredRun, claimed
from .hunt import search, write_worst
from .plan import MAX_RUNS, Plan, describe, differences, load_variants
from .results import CampaignSummary, summarize, worst_margin, write_table

MAX_JOBS = 1024
MAX_RETRIES = 100
MAX_RUN_TIMEOUT_S = 1e6
_MAX_REASON = 500
_UNSETTLED = ("crashed", "hung", "refused")  # The cause may have passed, so a resume tries again.


class Watcher:
    """Hears of a campaign's progress. Override what you need."""

    def note(self, text: str) -> None:
        pass

    def began(self, campaign: Campaign) -> None:
        pass

    def ended(self, run: StoredRun, *, earlier: bool) -> None:
        """`earlier`: it was found in the folder, and not run again."""


def run_campaign(
    scenario: str | Path,
    runs: int,
    *,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    sweeps: Sequence[str] = (),
    hunt: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    run_timeout_s: float | None = None,
    retries: int = 2,
    watcher: Watcher | None = None,
) -> CampaignSummary:
    """Run consecutive seeds of each variant, or hunt. The same call resumes after a kill."""
    started_s, watcher = time.perf_counter(), watcher or Watcher()
    _check_range("--runs", runs, 1, MAX_RUNS)
    _check_range("--jobs", jobs, 1, MAX_JOBS)
    _check_range("--retries", retries, 0, MAX_RETRIES)
    _check_range("--run-timeout", run_timeout_s, 0.001, MAX_RUN_TIMEOUT_S)
    variants = load_variants(scenario, overrides, sweeps)
    templates = list(variants.values())
    first = templates[0]
    seed = first.draw(seed).seed
    if hunt:
        _check_huntable(first, sweeps)
    else:
        first.drawn(seed + runs - 1)
    longest_s = max(each.draw(seed).timeout_s for each in templates)
    limit_s = run_timeout_s or max(300.0, 10 * longest_s)
    brief = Brief(uuid.uuid4().hex, pickle.dumps(templates), limit_s)
    with (
        local_backend(brief, jobs)
        if scheduler is None
        else dask_backend(scheduler, jobs, watcher.note)
    ) as backend:
        plan = Plan(
            scenario=first.name,
            task=first.task.name,
            first_seed=seed,
            runs=runs,
            hunt=hunt,
            variants=[describe(*each) for each in variants.items()],
            provenance=_warm_up(backend, brief, runs * len(templates), retries),
        )
        # Named by what it holds, not by the time, so that the same command finds it again.
        default = RUNS / f"{'hunt' if hunt else 'campaign'}-{plan.task}-{plan.digest()[:10]}"
        with claimed(default if out is None else Path(out), plan) as campaign:
            watcher.began(campaign)
            work = _Work(campaign, templates, backend, brief, retries, watcher)
            if hunt:
                search(first, seed, runs, work.margins)
            else:
                indices = range(len(templates))
                orders = (Order(index, each, each) for each in plan.numbers for index in indices)
                work.complete(orders)
            return _conclude(campaign, first, started_s)


def _check_range(option: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise InputError(f"{option} should be from {low:,.10g} to {high:,.10g}, got {value}")


def _check_huntable(template: Template, sweeps: Sequence[str]) -> None:
    if sweeps:
        raise InputError("--hunt searches one variant; use --set in place of --sweep")
    if not template.distributions:
        raise InputError(f"{template.name}: --hunt needs a distribution to search")
    if not template.draw().require:
        raise InputError(f"{template.name}: --hunt needs a requirement to find the margin of")


def _warm_up(backend: Backend, brief: Brief, runs: int, retries: int) -> dict[str, str]:
    """Starts all workers at once. The first to be ready says what the results will depend on."""
    _, reply, _ = next(dispatch(backend, brief, [None] * min(runs, backend.slots()), retries))
    if reply.mishap:
        prefix = "" if reply.mishap == "refused" else "a worker could not start: "
        raise InputError(prefix + reply.reason)
    return dict(reply.provenance)


@dataclass(frozen=True)
class _Work:
    campaign: Campaign
    templates: Sequence[Template]
    backend: Backend
    brief: Brief
    retries: int
    watcher: Watcher

    def complete(self, orders: Iterable[Order]) -> None:
        """Do those that are not in the folder yet, and save each as it ends."""
        left = self._left(orders)
        for order, reply, retries in dispatch(self.backend, self.brief, left, self.retries):
            assert order is not None
            run = self._summary(order, reply).model_copy(update={"retries": retries})
            path = self.campaign.run_file(order.variant, order.number)
            (self.campaign.folder / WORST).unlink(missing_ok=True)  # This run may be worse.
            write_whole(path, run.model_dump_json() + "\n")
            self.watcher.ended(StoredRun(order.variant, order.number, run), earlier=False)

    def margins(self, orders: Sequence[Order]) -> list[float]:
        self.complete(orders)
        files = (self.campaign.run_file(order.variant, order.number) for order in orders)
        return [worst_margin(Summary.read(path))[0] for path in files]

    def _left(self, orders: Iterable[Order]) -> Iterator[Order]:
        for order in orders:
            try:
                run = Summary.read(self.campaign.run_file(order.variant, order.number))
            except InputError:  # Absent, or cut short by a loss of power.
                yield order
                continue
            if run.ending in _UNSETTLED or order.values not in (None, run.drawn):
                yield order
            else:
                self.watcher.ended(StoredRun(order.variant, order.number, run), earlier=True)

    def _summary(self, order: Order, reply: Reply) -> Summary:
        plan, template = self.campaign.plan, self.templates[order.variant]
        if reply.mishap is None:
            if changed := differences(plan.provenance, reply.provenance):
                raise InputError(
                    f"a worker differs from the campaign's start in {changed}; "
                    f"the runs so far are in {self.campaign.folder}"
                )
            return Summary.model_validate_json(reply.summary)
        # Bad input shows on the first run. Later, it is one draw's, and fails that run alone.
        if reply.mishap == "refused" and order.number == plan.numbers[0]:
            raise InputError(reply.reason)
        reason = " ".join(reply.reason.split())[:_MAX_REASON]
        return Summary(
            scenario=template.name,
            task=plan.task,
            seed=order.seed,
            passed=False,
            ending=reply.mishap,
            reason=reason,
            failure=f"{reply.mishap}: {reason}",
            metrics=dict.fromkeys(template.task.metrics),
            requirements={
                name: judge(each, None) for name, each in template.draw().require.items()
            },
            states=[],
            sim_time_s=0.0,
            wall_time_s=0.0,
            overrides=list(template.overrides),
            drawn=template.drawn(order.seed, order.values),
            versions={},
            models={},
            folder=None,
        )


def _conclude(campaign: Campaign, template: Template, started_s: float) -> CampaignSummary:
    summary = summarize(campaign)
    write_table(campaign, list(summary.metrics))
    if summary.worst is not None:
        write_worst(template, campaign.plan.first_seed, summary.worst)
    summary = summary.model_copy(update={"wall_time_s": round(time.perf_counter() - started_s, 3)})
    write_whole(campaign.folder / SUMMARY, summary.model_dump_json(indent=2) + "\n")
    return summary
