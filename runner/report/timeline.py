"""A run's mission states as coloured spans of time."""

import bisect
import colorsys
from dataclasses import dataclass

from ...core.clock import to_s
from ..recording import layout
from ..recording.reader import Recording

_GOLDEN_SHARE = 0.382  # Hues this far apart keep neighbours distinct, however many there are.


@dataclass(frozen=True)
class Span:
    state: str
    start_s: float
    end_s: float
    color: str


class Timeline:
    """A state has the same colour in every run of its task."""

    def __init__(self, recording: Recording, usual_states: tuple[str, ...]) -> None:
        entries = recording.states()
        ticks = recording.messages(layout.TICK)
        self.end_s = to_s(max((now_ns for _, now_ns, _ in ticks), default=0))
        names = dict.fromkeys([*usual_states, *(entry.state for entry in entries)])
        colors = {name: _color(index) for index, name in enumerate(names)}
        ends = [*(entry.at_s for entry in entries[1:]), self.end_s]
        self.spans = [
            Span(entry.state, entry.at_s, end_s, colors[entry.state])
            for entry, end_s in zip(entries, ends, strict=False)
        ]

    def at(self, time_s: float) -> Span:
        index = bisect.bisect_right(self.spans, time_s, key=lambda span: span.start_s)
        return self.spans[max(index - 1, 0)]


def _color(index: int) -> str:
    rgb = colorsys.hls_to_rgb((0.2 + index * _GOLDEN_SHARE) % 1, 0.6, 0.55)
    return "#" + "".join(f"{round(255 * part):02x}" for part in rgb)
