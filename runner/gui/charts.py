"""Strip charts as inline SVG. Unlike viser's own plots, they can leave gaps and mark a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape

import numpy as np

from ...core.arrays import Array
from ...core.taught import Taught
from ...scenarios.presentation import Diagram, Plot
from .history import Track

COLORS = ("#ff7a70", "#5fd68a", "#58b0ff", "#ffc94d", "#c79bff", "#4fe0d8")
_LONE_COLOR = "#ffc94d"
_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 3200, 720, 360, 60, 580  # Tenths of a pixel.
_COLUMNS = 200
_GAP_S = 0.5  # A signal that is silent for longer is not joined up.

Tracks = Mapping[str, Track]


def plots_for(given: Sequence[Plot], signals: Tracks, *, truth: bool) -> list[Plot]:
    """The task's own plots, or else one for each signal. Hardware has no true signals."""
    plots = given or [Plot(title=name, unit="", signals={name: ()}) for name in signals]
    return [p for p in plots if truth or not all(name.startswith("true_") for name in p.signals)]


def diagram_html(
    diagram: Diagram | None, taught: Taught | None, signals: Tracks, now_s: float
) -> str:
    if diagram is None or taught is None:
        return ""
    values = {n: signals[n].between(0.0, now_s)[1] for n in diagram.signals if n in signals}
    return (
        f'<div class="ty-caption" title="{escape(diagram.key)}">{escape(diagram.title)}</div>'
        f'<div class="ty-help">{diagram.draw(taught, values)}</div>'
    )


class Chart:
    """One plot over a span of time. A ghost's curves are dashed."""

    def __init__(
        self, plot: Plot, signals: Tracks, span_s: tuple[float, float], ghost: Tracks | None = None
    ) -> None:
        self._plot, self._signals, self._span_s = plot, signals, span_s
        own, other = list(self._curves(signals)), list(self._curves(ghost or {}))
        values = np.concatenate([[], *(values for _, _, values in own + other)])
        self._low, self._high = _limits(values, plot.log)
        self._lone = sum(map(len, plot.signals.values())) == 1
        self._drawing = self._axes() + "".join(
            f'<path d="{self._path(times, values)}" stroke="{self._color(index)}" class="{style}"/>'
            for style, curves in (("ghost", other), ("curve", own))
            for index, times, values in curves
        )

    def html(self, now_s: float) -> str:
        """With a cursor at this time, and the values there."""
        legend = "".join(
            f'<span><i style="color:{self._color(index)}">{escape(label)}</i> '
            f"{_number(values[-1]) if len(values) else '–'}</span>"
            for index, label, _, values in self._components(self._signals, now_s - _GAP_S, now_s)
        )
        x = round(self._x(np.array(now_s)).item())
        return (
            f'<div class="ty-chart"><header><b>{escape(self._plot.title)} '
            f"<small>{escape(self._plot.unit)}</small></b>{legend}</header>"
            f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}">{self._drawing}'
            f'<path d="M{x} {_TOP}V{_BOTTOM}" class="cursor"/></svg></div>'
        )

    def _components(
        self, signals: Tracks, start_s: float, end_s: float
    ) -> Iterator[tuple[int, str, Array, Array]]:
        first = 0
        for name, labels in self._plot.signals.items():
            times, rows = signals.get(name, Track()).between(start_s, end_s)
            labels = labels or tuple(map(str, range(rows.shape[1])))
            for offset, (label, values) in enumerate(zip(labels, rows.T, strict=False)):
                yield first + offset, label, times, values
            first += len(labels)

    def _curves(self, signals: Tracks) -> Iterator[tuple[int, Array, Array]]:
        for index, _, times, values in self._components(signals, *self._span_s):
            good = np.isfinite(values) & ((values > 0) | (not self._plot.log))
            if good.any():
                yield index, times[good], np.log10(values[good]) if self._plot.log else values[good]

    def _color(self, index: int) -> str:
        return _LONE_COLOR if self._lone else COLORS[index % len(COLORS)]

    def _x(self, times: Array) -> Array:
        start_s, end_s = self._span_s
        return _LEFT + (times - start_s) / (end_s - start_s) * (_WIDTH - _LEFT - 40)

    def _y(self, values: Array) -> Array:
        share = ((values - self._low) / (self._high - self._low)).clip(0, 1)
        y: Array = _BOTTOM - share * (_BOTTOM - _TOP)
        return y

    def _path(self, times: Array, values: Array) -> str:
        column_s = (self._span_s[1] - self._span_s[0]) / _COLUMNS
        if len(times) > 2 * _COLUMNS:
            times, values = _extremes(times, values, column_s)
        starts = np.diff(times, prepend=-np.inf) > max(_GAP_S, 2 * column_s)
        x, y = self._x(times).astype(int).tolist(), self._y(values).astype(int).tolist()
        return "".join(
            map("{}{} {}".format, np.where(starts, "M", "L").tolist(), x, y, strict=True)
        )

    def _axes(self) -> str:
        parts = []
        middle = (self._low + self._high) / 2
        for level in (self._low, round(middle) if self._plot.log else middle, self._high):
            y, shown = int(self._y(np.array(level))), 10.0**level if self._plot.log else level
            parts.append(f'<path d="M{_LEFT} {y}H{_WIDTH - 40}" class="grid"/>')
            parts.append(f'<text x="{_LEFT - 40}" y="{y + 30}" text-anchor="end">{shown:g}</text>')
        start_s, end_s = self._span_s
        step = _round_up((end_s - start_s) / 5)
        for time_s in np.arange(math.ceil(start_s / step) * step, end_s - step / 4, step):
            x = int(self._x(time_s))
            parts.append(
                f'<text x="{x}" y="{_HEIGHT - 25}" text-anchor="middle">{time_s:g} s</text>'
            )
        return "".join(parts)


def _extremes(times: Array, values: Array, column_s: float) -> tuple[Array, Array]:
    """Each column's least and greatest sample, in order, so that no spike is lost."""
    columns = times // column_s
    order = np.lexsort((values, columns))
    firsts = np.flatnonzero(np.diff(columns, prepend=-np.inf))
    kept = np.union1d(order[firsts], order[np.append(firsts[1:], len(times)) - 1])
    return times[kept], values[kept]


def _limits(values: Array, log: bool) -> tuple[float, float]:
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    if log:
        top = math.floor(high) + 1
        return max(min(math.floor(low), top - 2), top - 6), top
    size = _round_up(max(-low, high, 1e-6))
    return -size if low < 0 else 0.0, size


def _round_up(size: float) -> float:
    decade = 10.0 ** math.floor(math.log10(size))
    return next(decade * step for step in (1, 2, 4, 5, 10) if decade * step >= size * (1 - 1e-9))


def _number(value: float) -> str:
    return f"{value:.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"
