"""The mission's state and its requirements, as HTML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Literal

from ...core.messages import GuardStatus
from ..verdict import Summary, Verdict, shown

Tone = Literal["good", "bad", "warn", "busy", "idle"]


@dataclass(frozen=True, kw_only=True)
class Status:
    title: str
    subtitle: str
    time_s: float
    state: str
    badge: tuple[str, Tone]
    note: str = ""
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    final: bool = False  # Until then, a requirement that is not met may yet be.


def verdict_badge(summary: Summary) -> tuple[str, Tone]:
    if summary.ending == "safety_stop":
        return "stopped", "bad"
    if summary.passed is None:
        return "not judged", "warn"
    return ("passed", "good") if summary.passed else ("failed", "bad")


def guard_badge(guard: GuardStatus | None) -> tuple[str, Tone] | None:
    if guard is None or guard.mode == "running":
        return None
    return guard.mode, "warn" if guard.mode == "holding" else "bad"


def mission_html(status: Status, states: Sequence[str]) -> str:
    reached = states.index(status.state) if status.state in states else -1
    steps = "".join(
        f'<i title="{escape(state)}" '
        f'class="{"now" if index == reached else "done" if index < reached else ""}"></i>'
        for index, state in enumerate(states)
    )
    text, tone = status.badge
    return (
        f'<div class="ty-mission"><header><b>{escape(status.title)}</b>'
        f'<span class="ty-badge {tone}">{escape(text)}</span></header>'
        f"<small>{escape(status.subtitle)}</small>"
        f'<div class="state"><span class="ty-state">{escape(status.state or "ready")}</span>'
        f'<span class="ty-clock">{status.time_s:.2f} s</span></div>'
        f'<div class="steps">{steps}</div><p class="ty-note">{escape(status.note)}</p></div>'
    )


def requirements_html(status: Status) -> str:
    rows = "".join(_row(name, each, status.final) for name, each in status.verdicts.items())
    heading = "<tr><th>requirement</th><th>value</th><th>needs</th><th colspan=2>margin</th></tr>"
    return f'<table class="ty-requirements">{heading}{rows}</table>' if rows else ""


def _row(name: str, verdict: Verdict, final: bool) -> str:
    pending = not final and verdict.margin is None and not verdict.passed
    tone = "idle" if pending or verdict.passed is None else "good" if verdict.passed else "bad"
    share = verdict.relative_margin
    filled = 0 if tone == "idle" else 100 if not share else min(100, max(4, 100 * abs(share)))
    margin = "" if verdict.margin is None else f"{verdict.margin:+.3g}"
    value = f"{verdict.value:.3g}" if isinstance(verdict.value, float) else shown(verdict.value)
    wanted = verdict.wanted.replace("<=", "≤").replace(">=", "≥")
    return (
        f'<tr class="{tone}"><td>{escape(name)}</td>'
        f"<td>{'n/a' if verdict.passed is None else value}</td><td>{escape(wanted)}</td>"
        f'<td>{margin}</td><td><div><i style="width:{filled:.0f}%"></i></div></td></tr>'
    )
