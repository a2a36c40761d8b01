"""How long an arm's visual servos take."""

from collections.abc import Sequence

from ..core.clock import to_s
from ..core.interfaces import Tick
from ..core.messages import GUARD, GuardStatus
from .task import Metrics


def servoing(tick: Tick, part: str) -> bool:
    return tick.decision.state == f"servo_{part}"


def moved_on(tick: Tick) -> bool:
    """Whether a servo that has just ended did so by converging."""
    return tick.decision.state != "stopped"


class ServoTimer:
    """Counts time at full speed, so that a rig that the guard has slowed is judged alike."""

    def __init__(self, parts: Sequence[str]) -> None:
        self._parts = parts
        self._speed_scale = 1.0
        self._started_ns: dict[str, int] = {}
        self._frames = dict.fromkeys(parts, 0)
        self._took: dict[str, tuple[float, int]] = {}

    def observe(self, tick: Tick) -> None:
        for status in tick.inbox.get(GUARD, ()):
            assert isinstance(status, GuardStatus)
            self._speed_scale = status.speed_scale
        for part in self._parts:
            if part in self._started_ns:
                self._frames[part] += len(tick.inbox.get(part, ()))
            if servoing(tick, part):
                self._started_ns.setdefault(part, tick.now_ns)
            elif (started_ns := self._started_ns.pop(part, None)) is not None and moved_on(tick):
                seconds = to_s(tick.now_ns - started_ns) * self._speed_scale
                self._took[part] = (seconds, self._frames[part])

    def metrics(self) -> Metrics:
        if len(self._took) < len(self._parts):
            return {}
        seconds, frames = max(self._took.values())
        return {"servo_time_s": seconds, "servo_iterations": frames}
