"""The paper's experiment: approaches to one landmark, again and again."""

import cmath
import math

import numpy as np

from ...core.level_pose import LevelPose
from ...core.randomness import stream
from ..mission import GiveUp, Steps
from .flight import Flight
from .navigation import during

_RISE_M = 0.15
_ASKEW_RAD = math.radians(6)
_TAIL_S = 0.5  # After the reference has stopped, so that overshoot counts.
_LOST_S = 2.0


class Practice:
    """Starts at the landmark's taught pose. The starts depend on the seed and on nothing else."""

    def __init__(self, flight: Flight, seed: int) -> None:
        self._flight = flight
        self._starts = {state: stream(seed, f"starts.{state}") for state in ("practice", "trial")}
        self._done = 0
        self.results: dict[str, float] = {}  # Of the last approach.

    @property
    def on_trial(self) -> bool:
        return self._done >= self._flight.settings.practice.approaches

    def go(self) -> Steps[None]:
        flight = self._flight
        while self._done < flight.settings.practice.approaches + flight.settings.practice.trials:
            for state in self._approach("trial" if self.on_trial else "practice"):
                if flight.unseen_s > _LOST_S:
                    raise GiveUp("lost")
                yield state

    def _approach(self, state: str) -> Steps[None]:
        flight, seconds = self._flight, self._flight.settings.practice.approach_s
        yield from during("retreat", flight.move(self._start(self._starts[state]), seconds=seconds))
        yield from during("retreat", flight.settle(0.025, 1.0, 2.0))
        errors_px, efforts, unseen = [], np.zeros(2), 0
        for steps in (flight.move(LevelPose(), seconds=seconds), flight.pause(_TAIL_S)):
            for _ in steps:
                yield state
                errors_px += flight.image_errors_px
                unseen += max(len(flight.image_errors_px) - flight.agreement, 0)
                efforts += (
                    flight.feedback @ flight.feedback,
                    flight.feedforward @ flight.feedforward,
                )
        self._done += 1
        self.results = {
            "approaches": self._done,
            "approach_error_px": math.sqrt(np.mean(np.square(errors_px))),
            "approach_unseen_pct": 100 * unseen / len(errors_px),
            "approach_feedback_pct": 100 * math.sqrt(efforts[0]) / np.sqrt(efforts).sum(),
        }

    def _start(self, rng: np.random.Generator) -> LevelPose:
        settings, landmark = self._flight.settings.practice, self._flight.landmark
        assert landmark is not None
        aside, rise, askew = rng.uniform(-1, 1, 3).tolist()
        xy = complex(
            -rng.uniform(min(settings.behind_m), max(settings.behind_m)), aside * settings.aside_m
        )
        return LevelPose(xy, rise * _RISE_M, cmath.phase(landmark.centre - xy) + askew * _ASKEW_RAD)
