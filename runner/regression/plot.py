"""Draws one run over another, aligned by mission state, and the distance between them."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...core.arrays import Array
from ...core.clock import NS_PER_S, to_s
from ...core.whole_file import write_whole
from ..recording.reader import Series
from . import tube
from .comparison import Comparison, PhasePair
from .trajectory import ROTATION, Trajectory

_ROWS = 4
_COMPONENTS = 8


@rc_context({"text.parse_math": False, "font.size": 9})  # Names are users' text.
def overlay(
    path: Path,
    title: str,
    expected: Trajectory,
    actual: Trajectory,
    comparison: Comparison,
    labels: tuple[str, str],
) -> None:
    """A PNG of the states, then the signals that differ first, then those that differ most."""
    first_bad_s = {each.signal: each.time_s for each in reversed(comparison.differences)}
    gaps = sorted((gap for p in comparison.pairs for gap in p.gaps), key=lambda gap: -gap.share)
    ranked = [each.signal for each in comparison.differences] + [gap.signal for gap in gaps]
    usable = [name for name in dict.fromkeys(ranked) if _comparable(name, expected, actual)]
    names = usable[:_ROWS] if comparison.pairs else []
    figure = Figure(figsize=(13, 2 + 2.1 * len(names)), layout="constrained")
    grid = figure.add_gridspec(1 + len(names), 2, height_ratios=[0.7] + [1] * len(names))
    timeline = figure.add_subplot(grid[0, :])
    _timeline(timeline, (expected, actual), labels)
    for row, name in enumerate(names, 1):
        both, apart = (figure.add_subplot(grid[row, side], sharex=timeline) for side in (0, 1))
        _signal(both, apart, name, expected.signals[name], actual.signals[name], comparison.pairs)
        for axes in (both, apart):
            for phase in expected.phases[1:200]:
                axes.axvline(to_s(phase.start_ns), color="0.88", linewidth=0.8, zorder=0)
            if name in first_bad_s:
                axes.axvline(first_bad_s[name], color="crimson", linestyle=":")
            if row == len(names):
                axes.set_xlabel(f"time of {labels[0]} (s); each state starts together in both")
    keys = [
        Line2D([], [], color="0.3", linewidth=3, alpha=0.35, label=labels[0]),
        Line2D([], [], color="0.3", linewidth=1, label=labels[1]),
        Line2D([], [], color="crimson", linestyle=":", label="first out of tolerance"),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(title)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    write_whole(path, picture.getvalue())


def _comparable(name: str, *runs: Trajectory) -> bool:
    widths = {run.signals[name].values.shape[1] if name in run.signals else 0 for run in runs}
    return len(widths) == 1 and 0 not in widths


def _timeline(axes: Axes, runs: Sequence[Trajectory], labels: Sequence[str]) -> None:
    states = list(dict.fromkeys(phase.state for run in runs for phase in run.phases))
    length_ns = max((phase.end_ns for run in runs for phase in run.phases[-1:]), default=1)
    for row, run in enumerate(runs):
        spans = [(to_s(phase.start_ns), to_s(phase.duration_ns)) for phase in run.phases]
        colors = [f"C{states.index(phase.state) % 10}" for phase in run.phases]
        axes.broken_barh(spans, (-row - 0.45, 0.9), facecolors=colors, alpha=0.4)
        for phase, (start_s, duration_s) in zip(run.phases, spans, strict=True):
            if phase.duration_ns > 0.03 * length_ns:
                text = phase.state.replace("_", "\n", 1)
                axes.text(start_s + duration_s / 2, -row, text, ha="center", va="center", size=7)
    axes.set_yticks([0, -1], [label.split()[0] for label in labels])
    axes.set_title("mission states, each run in its own time (s)", loc="left")


def _signal(
    both: Axes, apart: Axes, name: str, expected: Series, actual: Series, pairs: Sequence[PhasePair]
) -> None:
    rotation = name.endswith(ROTATION)

    def drawn(values: Array) -> Array:
        if rotation:
            return tube.offsets(expected.values[:1], values, rotation=True)
        return values[:, :_COMPONENTS]

    moved, gaps = [], []
    for pair in pairs:
        shift_ns = pair.expected.start_ns - pair.actual.start_ns
        own = slice(*np.searchsorted(actual.time_ns, (pair.actual.start_ns, pair.actual.end_ns)))
        moved.append((actual.time_ns[own] + shift_ns, drawn(actual.values[own])))
        end_ns = min(pair.expected.end_ns, pair.actual.end_ns + shift_ns)
        own = slice(*np.searchsorted(expected.time_ns, (pair.expected.start_ns, end_ns)))
        at_ns, wanted = expected.time_ns[own], expected.values[own]
        gap = tube.distance_to_tube(wanted, at_ns - shift_ns, actual, 0, rotation=rotation)
        gaps.append((at_ns, gap[:, None]))
    both.plot(*_line([(expected.time_ns, drawn(expected.values))]), linewidth=3, alpha=0.35)
    both.set_prop_cycle(None)
    both.plot(*_line(moved), linewidth=1)
    both.set_title(name + (", as a turn from its start (deg)" if rotation else ""), loc="left")
    apart.plot(*_line(gaps), color="0.2", linewidth=1)
    apart.axhline(0, color="0.6", linewidth=0.8)  # Keeps zero in view.
    apart.set_title("distance between them" + (" (deg)" if rotation else ""), loc="left")


def _line(pieces: Sequence[tuple[np.ndarray, Array]]) -> tuple[Array, Array]:
    """Times and values, broken by NaN where the signal pauses or two states overlap."""
    times_s = np.concatenate([times_ns for times_ns, _ in pieces]) / NS_PER_S
    values = np.concatenate([rows for _, rows in pieces])
    steps = np.diff(times_s)
    pause_s = 0.5 + 3 * (np.median(steps) if steps.size else 0)
    breaks = np.flatnonzero((steps < 0) | (steps > pause_s)) + 1
    return np.insert(times_s, breaks, np.nan), np.insert(values, breaks, np.nan, axis=0)
