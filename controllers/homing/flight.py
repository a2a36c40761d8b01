"""What every mission stands on: where the drone is, where it should be, and the dual controller."""

import math
from collections.abc import Iterator

import numpy as np

from ...assets.homing.datasheet import VIDEO_DELAY_S
from ...core.arrays import Array
from ...core.level_pose import LevelPose, wrapped
from ...core.messages import DroneState
from ...core.taught_map import Landmark
from ...perception.landmarks.messages import Expectation, Recognition
from .anticipation import Anticipator, Weights
from .dead_reckoning import DeadReckoning
from .feedback import feedback, for_link, gradient_matrix, within_full_scale
from .locator import Locator
from .projection import ERROR_FOCAL_PX, levelled, project, tilted
from .reference import LEAD_S, Move
from .settings import HomingSettings

_BRAKING_S = 0.5
_CLIMB_AGE_S = 0.08
_LATEST_S = 0.2  # A later reading is a hiccup, and says nothing of the link.
_OFF_COURSE_M = 0.6  # Farther than this from its reference, it plans the move afresh.
_DOUBTS = 6  # This many sightings in a row that do not fit mean that the estimate is wrong.
_IN_VIEW = 0.7  # The tangent of the widest bearing.


class Flight:
    """Poses are in the frame of the landmark `name`, or in dead reckoning's while there is none."""

    def __init__(self, settings: HomingSettings, weights: Weights, period_s: float) -> None:
        self.settings = settings
        self.reckoning = DeadReckoning()
        self.anticipator = Anticipator(weights)
        self.name: str | None = None
        self.landmark: Landmark | None = None
        self.now_s = 0.0  # It stands still while the guard holds.
        self.speed_scale = 1.0
        self.pose = LevelPose()
        self.learning = False
        self.recognitions: list[Recognition] = []  # Of this period.
        self.image_errors_px: list[float] = []  # Likewise.
        self.agreement = 0  # How many of the last frames in a row showed the landmark.
        self.feedback, self.feedforward = np.zeros(4), np.zeros(4)
        self._period_s = period_s
        self._latency_s = 0.0
        self._clock_s = self._seen_s = self._began_s = 0.0
        self._locator: Locator | None = None
        self._move = Move.quickest(self.pose, self.pose, 1.0)
        self._gradient = np.eye(4)
        self._doubts = 0

    @property
    def locator(self) -> Locator:
        assert self._locator is not None
        return self._locator

    @property
    def aim(self) -> LevelPose:
        return self._move.goal

    @property
    def unseen_s(self) -> float:
        return self.now_s - self._seen_s

    @property
    def speed_m_s(self) -> float:
        return abs(self.locator.velocity)

    def sense(self, clock_s: float, states: list[DroneState], seen: list[Recognition]) -> None:
        self._clock_s, self.recognitions, self.image_errors_px = clock_s, seen, []
        for state in states:
            self.reckoning.take(state)
            latency_s = min((state.delivered_ns - state.captured_ns) / 1e9, _LATEST_S)
            self._latency_s += 0.05 * (latency_s - self._latency_s)
        if self.reckoning.state is None:
            return
        if self._locator is None:
            self._locator = Locator(
                self.reckoning, clock_s, LevelPose(z=self.reckoning.state.height_m)
            )
        if self.landmark is not None:
            for each in seen:
                self._see(each, self.landmark)
        self.pose = self._locator.at(clock_s)

    def _see(self, seen: Recognition, landmark: Landmark) -> None:
        time_s, corners, fits = seen.captured_ns / 1e9, landmark.corners_m, False
        if seen.name == self.name and seen.ideal is not None:
            fits = self.locator.correct(time_s, corners, seen.ideal, seen.sigma)
            self._doubts = 0 if fits else self._doubts + 1
            if self._doubts >= _DOUBTS:
                fits = self.locator.restart(time_s, corners, seen.ideal, seen.sigma)
        self.agreement = self.agreement + 1 if fits else 0
        then = self.reckoning.at(time_s)
        if fits and seen.ideal is not None:
            self._seen_s = self.now_s
            image = levelled(seen.ideal, then.roll, then.pitch)
        else:  # The estimate stands in, and `agreement` says so.
            image = project(corners, self.locator.at(time_s), then.pitch)[0]
        wanted = project(corners, self._move.pose(self._since(time_s)), then.pitch)[0]
        self.image_errors_px.append(ERROR_FOCAL_PX * float(np.linalg.norm(image - wanted)) / 2)

    def forget(self) -> None:
        """Look for any landmark. The frame stays, for dead reckoning."""
        self.name = self.landmark = None
        self.agreement = 0

    def adopt(self, seen: Recognition, landmark: Landmark) -> bool:
        """Take up a landmark's frame from one sighting of it, and stop."""
        assert seen.name is not None and seen.ideal is not None
        if not self.locator.restart(
            seen.captured_ns / 1e9, landmark.corners_m, seen.ideal, seen.sigma
        ):
            return False
        self._use(seen.name, landmark)
        self._seen_s = self.now_s
        self.brake()
        return True

    def head_for(self, name: str, landmark: Landmark, X_NO: LevelPose) -> None:
        """Go over to a landmark's frame N, in which the old one has this pose."""
        self.locator.move_to_frame(self._clock_s - 2 * VIDEO_DELAY_S, X_NO)
        self._use(name, landmark)
        self._seen_s = -math.inf
        self._hold(X_NO @ self.aim)

    def _use(self, name: str, landmark: Landmark) -> None:
        self.name, self.landmark, self.agreement, self._doubts = name, landmark, 0, 0
        self._gradient = gradient_matrix(landmark.corners_m)
        self.pose = self.locator.at(self._clock_s)

    def brake(self) -> None:
        self._hold(self.pose._replace(xy=self.pose.xy + _BRAKING_S * self.locator.velocity))

    def _hold(self, pose: LevelPose) -> None:
        self._move, self._began_s = Move.quickest(pose, pose, 1.0), -math.inf

    def resume(self) -> None:
        """Go on to the same aim from wherever the drone now is."""
        self._begin(Move.quickest(self.pose, self.aim, self.settings.speed_m_s, self.speed_scale))

    def move(
        self, goal: LevelPose, pace: float = 1.0, seconds: float | None = None
    ) -> Iterator[None]:
        """Lasts until the reference is there. With `seconds`, unless that would be too fast."""
        move = Move.quickest(self.aim, goal, self.settings.speed_m_s, pace * self.speed_scale)
        if seconds is not None and self.speed_scale == 1:
            ramp_s = max(seconds / 2, abs(goal.xy - self.aim.xy) / self.settings.speed_m_s)
            move = Move(self.aim, goal, ramp_s, 0.0)
        self._begin(move)
        while self.now_s - self._began_s < self._move.duration_s:
            yield

    def _begin(self, move: Move) -> None:
        self._move, self._began_s = move, self.now_s

    def _since(self, clock_s: float) -> float:
        return self.now_s - self._began_s + clock_s - self._clock_s

    def expectation(self) -> Expectation | None:
        if self.name is None or self.landmark is None:
            return None
        time_s = self._clock_s - VIDEO_DELAY_S + self._period_s
        pose, then = self.locator.at(time_s), self.reckoning.at(time_s)
        toward = (self.landmark.centre - pose.xy) / pose.facing
        if abs(toward.imag) > _IN_VIEW * toward.real:
            return Expectation(name=self.name)
        level = project(self.landmark.corners_m, pose, then.pitch)[0]
        return Expectation(name=self.name, ideal=tilted(level, then.roll, then.pitch))

    def command(self) -> Array:
        """u = u_fb + u_ff, as shares of full scale. Each call is one period."""
        settings, pose, state = self.settings, self.pose, self.reckoning.state
        assert state is not None
        if self._move.pose(self._since(self._clock_s)).distance(pose) > _OFF_COURSE_M:
            self.resume()
        move, since_s, facing = self._move, self._since(self._clock_s), pose.facing
        wanted = move.pose(since_s)
        miss = (wanted.xy - pose.xy) / facing
        error = np.array([miss.real, miss.imag, wanted.z - pose.z, wrapped(wanted.yaw - pose.yaw)])
        if settings.feedback.law == "gradient" and self.agreement:
            error = self._gradient @ error
        # The velocity is compared with what the reference asked for when it was measured.
        read_s = self._since(state.captured_ns / 1e9)
        lag = (move.progress(read_s)[1] * move.span.xy - self.locator.velocity) / facing
        sag = move.progress(read_s - _CLIMB_AGE_S)[1] * move.span.z - self.reckoning.climb
        self.feedback = feedback(for_link(settings.feedback, self._latency_s), error, (lag, sag))
        coming = None
        if settings.anticipate and since_s + LEAD_S < move.duration_s:
            along = move.span.xy / facing
            axes = np.array([[along.real], [along.imag], [move.span.z], [move.span.yaw]])
            coming = axes * move.progress(since_s + LEAD_S)[1:]
        self.feedforward = self.anticipator.command(coming, settings.learning.bound)
        total = self.feedback + self.feedforward
        limited = within_full_scale(total)
        if self.learning:  # Where the command is cut short, the feedback says nothing of use.
            rate = settings.learning.rate_per_s * self._period_s
            self.anticipator.learn(self.feedback * (limited == total), rate)
        self.now_s += self._period_s
        return limited

    def pause(self, seconds: float) -> Iterator[None]:
        until_s = self.now_s + seconds
        while self.now_s < until_s:
            yield

    def settle(self, within_m: float, within_deg: float, patience_s: float) -> Iterator[None]:
        until_s = self.now_s + patience_s
        while self.now_s < until_s and not self.is_at_aim(within_m, within_deg):
            yield

    def is_at_aim(self, within_m: float, within_deg: float) -> bool:
        near = self.pose.distance(self.aim) < within_m and self.speed_m_s < 2 * within_m
        return near and self.pose.angle(self.aim) < math.radians(within_deg)
