"""Calibrates the camera from the base, finds the dock, drives onto it and confirms charging."""

import math
from collections.abc import Iterator

import numpy as np

from ...assets.dock import datasheet as sheet
from ...core.arrays import Array
from ...core.clock import to_ns, to_s
from ...core.interfaces import Decision
from ...core.level_pose import LevelPose, wrapped
from ...core.messages import (
    RUNNING,
    BaseVelocity,
    BatteryState,
    Commands,
    GuardStatus,
    Inbox,
    Odometry,
)
from ...perception.dock.view import KEYPOINTS, DockView
from ..mission import GiveUp, Steps
from ..odometry_history import OdometryHistory
from . import camera_model, steering
from .homography import HomographyLocator
from .joint_filter import JointFilter
from .locator import Locator
from .settings import DockSettings
from .steering import Pace, Twist, gap_m

_COMMAND_LIFE_NS = to_ns(0.25)
_LOOKING = frozenset([KEYPOINTS])
_STILL = (0.0, 0.0)
_CALIBRATION_VIEWS, _MOST_CALIBRATION_VIEWS = 3, 15
_SEARCH_RAD = 1.25 * math.tau
_MOST_SEARCHES = 4
_SURELY_IN_VIEW_M, _SURELY_IN_VIEW_RAD, _LOST_VIEWS = 1.0, 1.0, 8
_PRESS_M = 0.6 * sheet.PIN_TRAVEL_M
_STEADY_S = 0.5  # Charging counts once it has lasted this long.
_STALLED_S = 0.5
_SKID_M = 0.1  # On a slippery floor, blocked wheels spin rather than stall.
_TURNING_ROOM_M = 0.3  # With a smaller gap, the tail would strike the dock in a turn.
# How far past its estimate of the pins each homography drives. A neck 10° off is worth 0.2 m.
_DOUBT_M = {"paper": 0.04, "fixed": 0.25}


class _Lost(Exception):
    """The dock is not where it was believed to be."""


class DockController:
    def __init__(self, settings: DockSettings, period_ns: int) -> None:
        self.settings = settings
        self._period_s = to_s(period_ns)
        self._odometry = OdometryHistory()
        self._guard = RUNNING
        self._locator: Locator | None = None
        self._first_views: list[DockView] = []
        self._mission: Steps[None] | None = None
        self._state = "calibrate"
        self._ending: tuple[str, str | None] | None = None  # The last state, and the failure.
        self._X_OB = LevelPose()
        self._wanted: Twist = _STILL
        self._sent: Twist = _STILL
        self._charging = False
        self._blind_views = 0
        self._stalled_s = 0.0
        self._misses = 0

    def resume_from(self, commands: Commands) -> None:
        """The robot may be anywhere now, so the mission starts again. The estimates stand."""
        self._mission, self._ending, self._sent = None, None, _STILL

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        self._take(inbox)
        if not self._odometry or self._guard.mode != "running":
            self._sent = _STILL
            return Decision(state=self._state, stages=_LOOKING)
        self._X_OB, self._wanted = self._odometry.at(now_ns), _STILL
        if self._ending is None:
            self._mission = self._mission or self._dock()
            try:
                self._state = next(self._mission)
            except StopIteration:
                self._ending = "done", None
            except GiveUp as end:
                self._ending, self._wanted = ("stopped", end.reason), _STILL
        speed, turn = self._ramped()
        command = BaseVelocity(
            expires_ns=now_ns + _COMMAND_LIFE_NS, forward_m_s=speed, turn_rad_s=turn
        )
        decision = Decision(
            state=self._state, commands={"base": command}, stages=_LOOKING, signals=self._signals()
        )
        if self._ending is not None and self._sent == _STILL:
            self._state, decision.failure = self._ending
            decision.state, decision.finished = self._state, True
        return decision

    def _take(self, inbox: Inbox) -> None:
        views = []
        for messages in inbox.values():
            for message in messages:
                match message:
                    case Odometry():
                        self._odometry.add(message)
                    case BatteryState():
                        self._charging = message.charging
                    case GuardStatus():
                        self._guard = message
                    case DockView():
                        views.append(message)
        for view in views if self._odometry else ():
            if self._locator is None:
                self._first_views = [*self._first_views[1 - _MOST_CALIBRATION_VIEWS :], view]
            else:
                self._see(self._locator, view)

    def _see(self, locator: Locator, view: DockView) -> None:
        X_OB = self._odometry.at(view.captured_ns)
        if locator.see(view, X_OB, self._odometry.nearest(view.captured_ns)):
            self._blind_views = 0
        elif (X_DB := locator.locate(X_OB)) is not None:
            at = X_DB.inverse().xy
            expected = abs(at) < _SURELY_IN_VIEW_M and abs(np.angle(at)) < _SURELY_IN_VIEW_RAD
            self._blind_views += bool(expected)

    def _ramped(self) -> Twist:
        def toward(sent: float, wanted: float, most: float) -> float:
            return min(max(wanted, sent - most * self._period_s), sent + most * self._period_s)

        speed, turn = self._sent = (
            toward(self._sent[0], self._wanted[0], steering.ACCELERATION_M_S2),
            toward(self._sent[1], self._wanted[1], steering.TURN_ACCELERATION_RAD_S2),
        )
        wheel = sheet.TRACK_M / 2
        motion = self._odometry.latest
        asked = abs(speed) + wheel * abs(turn)
        made = abs(motion.velocity_m_s[0]) + wheel * abs(motion.turn_rad_s)
        stalled = asked > 0.004 and made < 0.25 * asked
        self._stalled_s = self._stalled_s + self._period_s if stalled else 0.0
        return self._sent

    def _signals(self) -> dict[str, float | Array]:
        signals: dict[str, float | Array] = {"misses": float(self._misses)}
        if self._locator is not None:
            signals |= self._locator.signals
            if (X_DB := self._locator.locate(self._X_OB)) is not None:
                nose = X_DB.xy + sheet.NOSE_M * X_DB.facing
                signals["believed_gap_mm"] = -1e3 * nose.real
                signals["believed_lateral_mm"] = 1e3 * nose.imag
                signals["believed_heading_deg"] = math.degrees(wrapped(X_DB.yaw))
        return signals

    @property
    def _pace(self) -> Pace:
        settings, scale = self.settings, self._guard.speed_scale
        return Pace(
            scale * settings.cruise_m_s,
            scale * math.radians(settings.turn_deg_s),
            settings.contact_m_s,
        )

    @property
    def _X_DB(self) -> LevelPose:
        assert self._locator is not None
        X_DB = self._locator.locate(self._X_OB)
        if X_DB is None or self._blind_views >= _LOST_VIEWS:
            raise _Lost
        return X_DB

    def _dock(self) -> Steps[None]:
        while self._locator is None and not self._charging:
            self._locator = self._calibrated()
            yield "calibrate"
        if self._charging and (yield from self._confirm()):
            return
        for _ in range(_MOST_SEARCHES):
            try:
                yield from self._search()
                while not (yield from self._attempt()):
                    self._misses += 1
                    if self._misses >= self.settings.attempts:
                        yield from self._back_off()
                        raise GiveUp("missed")
                return
            except _Lost:
                assert self._locator is not None
                self._blind_views = 0
                yield from self._back_off()
                self._locator.forget()
        raise GiveUp("dock_lost")

    def _calibrated(self) -> Locator | None:
        views, method = self._first_views, self.settings.method
        locator: Locator | None = None
        if method == "fixed" and views:
            locator = HomographyLocator(self._stored_keypoints(views[0]), _DOUBT_M[method])
        bases = [view.centred(view.base_px) for view in views if view.base_px is not None]
        if locator is None and len(bases) >= _CALIBRATION_VIEWS:
            base = np.median(bases[-_CALIBRATION_VIEWS:], axis=0)
            if (belief := camera_model.calibrated(base)) is not None:
                best = method == "best"
                locator = JointFilter(belief) if best else HomographyLocator(base, _DOUBT_M[method])
        if locator is None and len(views) >= _MOST_CALIBRATION_VIEWS:
            enough = len(bases) >= _CALIBRATION_VIEWS
            raise GiveUp("implausible_calibration" if enough else "base_not_seen")
        if locator is not None:
            self._see(locator, views[-1])
        return locator

    def _stored_keypoints(self, view: DockView) -> Array:
        if (stored := self.settings.stored_keypoints_px) is not None:
            base = view.centred(np.column_stack([stored, np.ones(4)]))  # Picked to about a pixel.
            if camera_model.calibrated(base) is None:
                raise GiveUp("implausible_calibration")
            return base
        factory: Array = camera_model.project(camera_model.PRIOR[None], sheet.BASE_POINTS)[0]
        return factory

    def _search(self) -> Steps[None]:
        while self._locator is None:  # The run began on the dock, and has lost contact.
            self._locator = self._calibrated()
            yield "calibrate"
        turned = 0.0
        while self._locator.locate(self._X_OB) is None:
            if turned > _SEARCH_RAD:
                raise GiveUp("dock_not_found")
            turned += self._sent[1] * self._period_s
            yield from self._move("search", (0.0, self._pace.turn_rad_s))

    def _attempt(self) -> Steps[bool]:
        """From anywhere to the pins. True if the battery then charges."""
        yield from self._back_off()
        while not steering.in_funnel(X_DB := self._X_DB) or gap_m(X_DB) < _TURNING_ROOM_M:
            # The farther out it is, the earlier it can afford to join the axis.
            gap = max(self.settings.line_up_m, 0.6 * gap_m(X_DB))
            goal = complex(-gap - sheet.NOSE_M)
            yield from self._move("approach", steering.drive_to(goal, X_DB, self._pace))
        while abs(wrapped((heading := steering.field_heading(X_DB)) - X_DB.yaw)) > 0.15:
            yield from self._move("align", (0.0, steering.turn_to(heading, X_DB, self._pace)))
            X_DB = self._X_DB
        assert self._locator is not None
        beyond_m, pushed_m = _PRESS_M + self._locator.doubt_m, 0.0
        while not self._charging and (left_m := gap_m(X_DB := self._X_DB) + beyond_m) > 0:
            if gap_m(X_DB) > 0.01 and not steering.in_funnel(X_DB, slack=2.0):
                return False
            pushed_m += self._sent[0] * self._period_s * (left_m < beyond_m)
            if self._stalled_s > _STALLED_S or pushed_m > beyond_m + _SKID_M:
                break
            self._wanted = steering.follow_field(X_DB, self._pace, left_m)
            yield "dock"
        return (yield from self._confirm())

    def _confirm(self) -> Steps[bool]:
        steady_s = waited_s = 0.0
        while steady_s < _STEADY_S:
            steady_s = steady_s + self._period_s if self._charging else 0.0
            waited_s += 0.0 if self._charging else self._period_s
            if waited_s > self.settings.confirm_s:
                return False
            yield "confirm"
        return True

    def _back_off(self) -> Steps[None]:
        """Straight back, by odometry, if the robot faces the dock with no room to turn."""
        assert self._locator is not None
        X_DB, start = self._locator.locate(self._X_OB), self._X_OB.xy
        if X_DB is None or gap_m(X_DB) > _TURNING_ROOM_M or abs(X_DB.xy.imag) > sheet.DOCK_WIDTH_M:
            return
        if abs(wrapped(X_DB.yaw)) > math.pi / 4:
            return
        distance = self.settings.line_up_m - gap_m(X_DB)
        while (left := distance - abs(self._X_OB.xy - start)) > 0:
            speed = min(
                0.6 * self._pace.cruise_m_s, 0.03 + math.sqrt(steering.ACCELERATION_M_S2 * left)
            )
            self._stalled_s *= self._sent[0] < 0  # A stall against the dock is no reason to stop.
            yield from self._move("back_off", (-speed, 0.0))

    def _move(self, state: str, twist: Twist) -> Iterator[str]:
        if self._stalled_s > 2 * _STALLED_S:
            raise GiveUp("blocked")
        self._wanted = twist
        yield state
