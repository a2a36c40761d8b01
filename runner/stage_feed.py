"""What waits for one stage. Simulation, hardware and replay all feed their stages through this."""

from collections import deque
from dataclasses import dataclass, replace

from ..core.interfaces import Decision, ListeningStage, Stage
from ..core.messages import Frame, Inbox, Message, Request

# Of one device, the most that wait for a stage which is busy, or whose own camera is silent.
MOST_READINGS, MOST_FRAMES = 2000, 8


@dataclass(frozen=True)
class Job:
    frame: Frame
    heard: Inbox
    request: Request | None


class StageFeed:
    """A job holds what came up to its frame, so a result never depends on when the work began."""

    def __init__(self, name: str, stage: Stage) -> None:
        self.jobs: deque[Job] = deque()
        self._name = name
        self._stage = stage
        self._listener = stage if isinstance(stage, ListeningStage) else None
        self._sources = devices_of(stage)[1:]
        self._heard: Inbox = {}

    def add(self, readings: Inbox, decision: Decision) -> None:
        """Takes a period's readings, if the decision that led to them runs this stage."""
        if self._name not in decision.stages:
            return
        if self._sources:
            new = {name: readings[name] for name in self._sources if name in readings}
            self._heard = _joined(self._heard, new)
        for frame in readings.get(self._stage.camera, ()):
            assert isinstance(frame, Frame)
            self.jobs.append(Job(frame, self._heard, decision.requests.get(self._name)))
            self._heard = {}

    def skip(self) -> None:
        """Drops the oldest frame. What was heard before it goes to the next."""
        heard = self.jobs.popleft().heard
        if self.jobs:
            self.jobs[0] = replace(self.jobs[0], heard=_joined(heard, self.jobs[0].heard))
        else:
            self._heard = _joined(heard, self._heard)

    def process(self, job: Job) -> Message:
        if self._listener is not None:
            self._listener.hear(job.heard, job.request)
        return self._stage.process(job.frame)


def devices_of(stage: Stage) -> tuple[str, ...]:
    """Its own camera, then all else that it reads."""
    return stage.camera, *(stage.listens_to if isinstance(stage, ListeningStage) else ())


def _joined(earlier: Inbox, later: Inbox) -> Inbox:
    joined = dict(earlier)
    for name, readings in later.items():
        most = MOST_FRAMES if isinstance(readings[-1], Frame) else MOST_READINGS
        joined[name] = [*earlier.get(name, ()), *readings][-most:]
    return joined
