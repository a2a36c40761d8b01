"""The page about one run: simulated or real, finished or killed."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from markupsafe import Markup

from ...core.errors import InputError
from ...core.messages import GUARD, GuardStatus
from ...scenarios.presentation import Plot, Presentation
from ...scenarios.registry import get_task
from ..overview import Overview
from ..recording import layout
from ..recording.reader import Recording, Series
from ..run_folder import SCENARIO
from .charts import lines_of, time_chart
from .footage import RecordedWorld, Shot, camera_shots
from .page import render
from .timeline import Timeline

_SHARES = (0.0, 1 / 3, 2 / 3, 1.0)  # Where pictures are taken: of the run, or of a camera's frames.
_STILL_PX = (640, 480)
_MOST_LINES = 12  # A signal with more components is an image or a map, not a plot.


def run_page(recording: Recording) -> str:
    task = get_task(recording.task_name)
    presentation, timeline = task.presentation(), Timeline(recording, task.states)
    summary = recording.summary()
    stills, stills_problem = [], None
    try:
        stills = _stills(recording, presentation, timeline)
    except InputError as error:  # Say, its model folder has gone. The rest is still worth having.
        stills_problem = str(error)
    scenario, signals = recording.folder / SCENARIO, recording.signals()
    statuses = [each for _, each in recording.readings(GUARD) if isinstance(each, GuardStatus)]
    return render(
        "run.html",
        task=task,
        name=summary.scenario if summary else task.name,
        summary=summary,
        simulated=any(recording.messages((layout.TRUTH, layout.TRANSFORMS))),
        timeline=timeline,
        guard=statuses if any(each.mode != "running" for each in statuses) else [],
        stills=stills,
        stills_problem=stills_problem,
        cameras=_chosen_shots(recording, presentation),
        overlay_key=presentation.overlay_key,
        diagram=presentation.diagram,
        drawing=_drawing(recording, presentation, signals),
        charts=_charts(signals, recording.true_signals(), presentation, timeline),
        command=shlex.join(["twinyard", "run", str(scenario)]),
        scenario_text=scenario.read_text("utf-8-sig", "replace") if scenario.is_file() else None,
    )


def _stills(
    recording: Recording, presentation: Presentation, timeline: Timeline
) -> list[list[Shot]]:
    if (world := RecordedWorld.of(recording)) is None:
        return []
    times_s = [share * timeline.end_s for share in _SHARES]
    moments = list(zip(times_s, world.poses_at(times_s), strict=True))
    view = Overview(presentation.overview, *_STILL_PX)
    rows = [[Shot("overview", time_s, view.draw(world.scene, poses)) for time_s, poses in moments]]
    if presentation.follow in world.names:
        view, node = (
            Overview(presentation.close_up, *_STILL_PX),
            world.names.index(presentation.follow),
        )
        rows.append(
            [
                Shot("close-up", time_s, view.draw(world.scene, poses, poses[node, :3, 3]))
                for time_s, poses in moments
            ]
        )
    return rows


def _drawing(
    recording: Recording, presentation: Presentation, signals: Mapping[str, Series]
) -> str:
    if (diagram := presentation.diagram) is None:
        return ""
    values = {name: signals[name].values for name in diagram.signals if name in signals}
    try:
        return Markup(diagram.draw(recording.taught(), values))
    except InputError as error:
        return str(error)


def _chosen_shots(recording: Recording, presentation: Presentation) -> dict[str, list[Shot]]:
    stored = Counter(topic for topic, _, _ in recording.messages(layout.IMAGE))
    seen: Counter[str] = Counter()
    chosen = defaultdict(list)
    for shot in camera_shots(recording, presentation):
        last = stored[layout.IMAGE + shot.camera] - 1
        if seen[shot.camera] in [round(share * last) for share in _SHARES]:
            chosen[shot.camera].append(shot)
        seen[shot.camera] += 1
    return chosen


def _charts(
    measured: Mapping[str, Series],
    true: Mapping[str, Series],
    presentation: Presentation,
    timeline: Timeline,
) -> list[dict[str, Any]]:
    """The task's plots, then one for each signal that they leave out, such as a user's own."""
    signals = {**measured, **true}
    planned = {name for plot in presentation.plots for name in plot.signals}
    planned.update(presentation.diagram.signals if presentation.diagram else ())
    others = [
        Plot(title=name, unit="", signals={name: ()})
        for name, series in signals.items()
        if name not in planned and np.size(series.values[0]) <= _MOST_LINES
    ]
    return [
        {
            "title": plot.title,
            "true": bool(plot.signals.keys() & true.keys()),
            "legend": [line[:2] for line in lines] if len(lines) > 1 else [],
            "svg": time_chart(plot, lines, timeline),
        }
        for plot in (*presentation.plots, *others)
        if (lines := lines_of(plot, signals))
    ]
