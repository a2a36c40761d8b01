"""Charts as SVG to place in a page."""

import io
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from ...core.arrays import Array
from ...scenarios.presentation import Plot
from ..recording.reader import Series
from .timeline import Timeline

LINE_COLORS = ("#c8402f", "#1f8a4c", "#2563c9", "#8a4fc4", "#c27c0e", "#0e8f9c")
INK = "#27354d"
_BUCKETS = 1000  # More than a chart has pixels across.
_LONGEST_GAP_S = 0.45  # A line breaks where its signal was silent for longer.
_MOST_BANDS = 300
_LOG_SPAN = 100  # Values that span such a ratio get a logarithmic axis.
_NAMED_SHARE = 0.0105  # Of the time axis for each letter: a narrower band is left unnamed.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "twinyard",
    "text.parse_math": False,
    "font.size": 9,
    "axes.edgecolor": "#c5ccd6",
    "axes.labelcolor": "#5b6678",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#27354d",
    "grid.alpha": 0.08,
    "xtick.color": "#c5ccd6",
    "ytick.color": "#c5ccd6",
    "xtick.labelcolor": "#5b6678",
    "ytick.labelcolor": "#5b6678",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
}


@contextmanager
def chart(width_in: float, height_in: float) -> Iterator[Axes]:
    """Margins are fixed, so that the axes of neighbouring charts line up."""
    with matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE):  # type: ignore[arg-type]
        figure = Figure((width_in, height_in))
        left, bottom = 0.62 / width_in, 0.42 / height_in
        yield figure.add_axes((left, bottom, 0.96 - left, 0.92 - bottom))


def svg(axes: Axes) -> Markup:
    text = io.StringIO()
    assert isinstance(axes.figure, Figure)
    nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    axes.figure.savefig(text, format="svg", transparent=True, metadata=nothing)
    return Markup("<svg" + text.getvalue().partition("<svg")[2])


def lines_of(plot: Plot, signals: Mapping[str, Series]) -> list[tuple[str, str, Array, Array]]:
    """The label, colour, times and values of each component that was recorded."""
    lines = []
    for name, labels in plot.signals.items():
        if (series := signals.get(name)) is not None:
            columns = series.values.reshape(len(series.values), -1).T
            names = labels if len(labels) == len(columns) else map(str, range(len(columns)))
            lines += [(n, series.time_ns / 1e9, c) for n, c in zip(names, columns, strict=True)]
    colors = LINE_COLORS if len(lines) > 1 else (INK,)
    return [(name, colors[i % len(colors)], t, y) for i, (name, t, y) in enumerate(lines)]


def time_chart(
    plot: Plot, lines: Sequence[tuple[str, str, Array, Array]], timeline: Timeline
) -> Markup:
    with chart(6.0, 2.35) as axes:
        end_s = max(timeline.end_s, 1e-3)
        longest = sorted(timeline.spans, key=lambda span: span.start_s - span.end_s)
        for span in longest[:_MOST_BANDS]:
            axes.axvspan(span.start_s, span.end_s, color=span.color, alpha=0.16, linewidth=0)
            if span.end_s - span.start_s > _NAMED_SHARE * len(span.state) * end_s:
                middle, on_top = (span.start_s + span.end_s) / 2, axes.get_xaxis_transform()
                axes.text(
                    middle, 1.02, span.state, transform=on_top, ha="center", size=7, color=INK
                )
        for _, color, times, values in lines:
            x, y = thinned(times, values)
            drawn = np.pad(np.isfinite(y), 1)
            alone = drawn[1:-1] & ~drawn[:-2] & ~drawn[2:]
            axes.plot(x, y, color=color, marker=".", markersize=4, markevery=alone.tolist())
        if plot.log and any((values > 0).any() for *_, values in lines):
            axes.set_yscale("log", nonpositive="mask")
            low, high = np.log10(axes.get_ylim())
            axes.set_ylim(10 ** np.floor(low), 10 ** max(high + 0.05, np.floor(low) + 1))
            _label_decades(axes.yaxis)
        axes.set(xlim=(0, end_s), xlabel="s", ylabel=plot.unit)
        return svg(axes)


def share_chart(samples: Sequence[tuple[str, Sequence[float]]], bounds: Set[float]) -> Markup:
    """The cumulative distribution of each colour's values, against the bounds on them."""
    with chart(4.0, 2.2) as axes:
        extremes = list(bounds)
        for color, values in samples:
            if values:
                shares = np.linspace(0, 1, min(len(values), _BUCKETS) + 1)
                steps = np.quantile(values, shares - 1e-12 * (shares > 0), method="inverted_cdf")
                axes.step(steps, shares, color=color, where="post")
                extremes += [steps[0], steps[-1]]
        for bound in bounds:
            axes.axvline(bound, color=LINE_COLORS[0], linestyle="--", linewidth=1)
        axes.locator_params("x", nbins=5)
        if 0 < _LOG_SPAN * min(extremes) < max(extremes):
            axes.set_xscale("log")
            _label_decades(axes.xaxis)
        axes.set_ylim(0, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        return svg(axes)


def _label_decades(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def thinned(times: Array, values: Array) -> tuple[Array, Array]:
    """Few enough points to draw, keeping every peak, with NaN where the signal paused."""
    keep = np.arange(len(times))
    if len(times) > 2 * _BUCKETS:
        buckets = (times - times[0]) * (_BUCKETS / np.ptp(times)) // 1
        order = np.lexsort((np.nan_to_num(values), buckets))
        edges = np.flatnonzero(np.diff(buckets, prepend=-1, append=np.inf))
        keep = np.unique(np.r_[order[edges[:-1]], order[edges[1:] - 1]])
    steps = np.diff(times, prepend=times[0])
    pauses = np.cumsum(steps > max(_LONGEST_GAP_S, 3 * float(np.percentile(steps, 50))))
    breaks = np.flatnonzero(np.diff(pauses[keep])) + 1
    return np.insert(times[keep], breaks, np.nan), np.insert(values[keep], breaks, np.nan)
