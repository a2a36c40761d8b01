"""The page about a campaign, a sweep or a hunt, whether or not all its runs have ended."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ...scenarios.registry import get_task
from ..campaign.folder import TABLE, Campaign
from ..campaign.results import Outcome, summarize
from .charts import INK, LINE_COLORS, share_chart
from .page import render

MOST_FAILURES = 200  # The campaign's own table lists them all.


def campaign_page(campaign: Campaign) -> str:
    task, summary = get_task(campaign.plan.task), summarize(campaign)
    count = len(summary.variants)
    colors = [LINE_COLORS[(index + 2) % len(LINE_COLORS)] for index in range(count)] or [INK]
    labels = [variant.label for variant in summary.variants] or [""]
    outcomes: Sequence[Outcome] = [*summary.variants] or [summary]
    flags = {name for name, metric in task.metrics.items() if metric.kind is bool}
    return render(
        "campaign.html",
        task=task,
        plan=campaign.plan,
        summary=summary,
        variants=list(zip(labels, colors, outcomes, strict=True)),
        flags=flags,
        charts=_charts(campaign, colors, flags),
        most_failures=MOST_FAILURES,
        table=TABLE,
    )


def _charts(campaign: Campaign, colors: Sequence[str], flags: set[str]) -> list[dict[str, Any]]:
    values: dict[str, list[array[float]]] = defaultdict(lambda: [array("d") for _ in colors])
    bounds: dict[str, set[float]] = defaultdict(set)
    for run in campaign.runs():
        for name, value in run.summary.metrics.items():
            if value is not None and name not in flags:
                values[name][run.variant].append(value)
        for name, verdict in run.summary.requirements.items():
            bounds[name] |= {b for b in (verdict.min, verdict.max, verdict.equals) if b is not None}
    return [
        {"name": name, "svg": share_chart(list(zip(colors, each, strict=True)), bounds[name])}
        for name, each in values.items()
        if len({extreme(own) for own in each if own for extreme in (min, max)}) > 1
    ]
