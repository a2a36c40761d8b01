"""What arm missions share: servo onto a part, then replay motion that was taught against it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from ..core.arrays import Array, Pose
from ..core.clock import to_ns, to_s
from ..core.errors import InputError, UnreachableError
from ..core.interfaces import Decision
from ..core.joint_history import JointHistory
from ..core.kinematics import SerialArm
from ..core.messages import (
    GUARD,
    RUNNING,
    Command,
    Commands,
    GuardStatus,
    Inbox,
    JointState,
    JointTarget,
    Sighting,
)
from ..core.pose import inverse, pose
from ..core.taught import Taught, Waypoint
from ..core.taught_view import TaughtView
from .arm_motion import ArmMotion
from .mission import GiveUp, Steps
from .paper_servo import PaperServo
from .pose_servo import PoseServo
from .servo_settings import ServoMissionSettings
from .visual_servo import Goal, VisualServo

_COMMAND_LIFE_NS = to_ns(0.1)
_COAST_NS = to_ns(0.45)  # A sighting older than this no longer steers; the arm brakes.
_HOME_WINDOW_RAD = math.radians(10)  # From farther, the way home is not known to be clear.
PATIENCE_S = 3.0  # For jaws to close, or the arm to catch up with its stream.


class ServoMission(ABC):
    """A subclass gives `_steps`. It may take more readings, and command more devices."""

    def __init__(
        self,
        settings: ServoMissionSettings,
        arm: SerialArm,
        taught: Taught,
        views: Mapping[str, TaughtView],
        period_ns: int,
    ) -> None:
        self._kinematics = arm
        self.settings = settings  # Read at each use, so it may be replaced during a run.
        self._joints_rad = taught.joints_rad
        self._views = views
        self._period_s = to_s(period_ns)
        self._history = JointHistory()
        self._guard = RUNNING
        self._motion: ArmMotion | None = None
        self._mission = self._run()
        self._state = "start"
        self._failure: str | None = None
        self._watching: str | None = None
        self._sightings: list[Sighting] = []
        self._signals: dict[str, float | Array] = {}
        self._now_ns = 0
        self._unheld_s = 0.0  # Stands still during a hold.
        self._running_s = 0.0  # Also slows with the guard's speed scale.

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        self._now_ns = now_ns
        self._take(inbox)
        if not self._has_readings():
            return Decision(state=self._state)
        motion = self._motion = self._motion or ArmMotion(
            self._kinematics, self._history.latest, self._period_s
        )
        motion.top_speed = (self.settings.speed_m_s, math.radians(self.settings.turn_speed_deg_s))
        motion.speed_scale = self._guard.speed_scale
        finished = False
        if self._guard.mode == "running":
            self._unheld_s += self._period_s
            self._running_s += self._period_s * motion.speed_scale
            state = next(self._mission, None)
            finished, self._state = state is None, state or self._state
        else:
            motion.brake()
        expires_ns = now_ns + _COMMAND_LIFE_NS
        commands: dict[str, Command] = {
            "arm": JointTarget(
                expires_ns=expires_ns, position_rad=motion.q, velocity_rad_s=motion.velocity
            )
        }
        commands |= self._other_commands(expires_ns)
        velocities = {
            "velocity_m_s": motion.twist[:3],
            "turn_rate_deg_s": np.degrees(motion.twist[3:]),
        }
        signals, self._signals = {**self._signals, **velocities}, {}
        return Decision(
            state=self._state,
            commands=commands,
            stages=frozenset([self._watching] if self._watching else []),
            signals=signals,
            finished=finished,
            failure=self._failure if finished else None,
        )

    def resume_from(self, commands: Commands) -> None:
        """Carry on from where an operator left the arm."""
        if self._motion is not None and isinstance(last := commands.get("arm"), JointTarget):
            self._motion.q, self._motion.velocity = last.position_rad, last.velocity_rad_s
        del self._sightings[:-1]

    @abstractmethod
    def _steps(self) -> Steps[None]:
        """The mission itself."""

    def _has_readings(self) -> bool:
        return bool(self._history)

    def _other_commands(self, expires_ns: int) -> Commands:
        return {}

    def _take(self, inbox: Inbox) -> None:
        for name in ("arm", GUARD, self._watching or ""):
            for message in inbox.get(name, ()):
                match message:
                    case JointState():
                        self._history.add(message)
                    case GuardStatus():
                        self._guard = message
                    case Sighting():
                        self._sightings.append(message)

    @property
    def _arm(self) -> ArmMotion:
        assert self._motion is not None
        return self._motion

    def _run(self) -> Steps[None]:
        try:
            yield from self._steps()
        except GiveUp as stop:
            self._failure, self._watching = stop.reason, None
            deadline = self._unheld_s + PATIENCE_S
            while not self._settled() and self._unheld_s < deadline:
                self._arm.brake()
                yield "stopped"
            yield "stopped"

    def _require_home(self) -> None:
        if np.abs(self._arm.q - self._joints_rad["home"]).max() > _HOME_WINDOW_RAD:
            raise GiveUp("not_at_home")

    def _require_reach(self, X_WT: Pose) -> None:
        try:
            self._kinematics.inverse(X_WT, self._arm.q)
        except UnreachableError:
            raise GiveUp("unreachable") from None

    def _servo(self, part: str) -> Steps[Goal]:
        view, arm = self._views[part], self._arm
        servo: VisualServo = (
            PoseServo(view, self.settings.best)
            if self.settings.method == "best"
            else PaperServo(view, self.settings.paper)
        )
        self._watching = part
        started_ns, started_s, seen_ns = self._now_ns, self._running_s, None
        unchecked = True
        while True:
            servo.settings = getattr(self.settings, self.settings.method)
            for sighting in self._sightings:
                X_WT = self._kinematics.forward(self._history.at(sighting.captured_ns))
                fresh = seen_ns is None or sighting.captured_ns > seen_ns
                if fresh and sighting.found and servo.see(sighting, X_WT):
                    seen_ns, heard_ns = sighting.captured_ns, sighting.delivered_ns
                    self._signals = _servo_signals(sighting, servo.error)
                    if unchecked and sighting.precise and sighting.X_TP is not None:
                        self._require_reach(X_WT @ sighting.X_TP @ inverse(view.X_TP))
                        unchecked = False
            self._sightings.clear()
            unseen_ns = self._now_ns - (started_ns if seen_ns is None else heard_ns)
            if unseen_ns > to_ns(self.settings.lost_after_s):
                raise GiveUp("target_not_found" if seen_ns is None else "target_lost")
            if self._running_s - started_s > self.settings.servo_timeout_s:
                raise GiveUp("servo_timeout")
            if seen_ns is None or unseen_ns > _COAST_NS:
                arm.brake()
            elif goal := servo.converged(
                self._kinematics.forward(self._history.latest), self._now_ns
            ):
                self._watching = None
                return goal
            else:
                servo.drive(arm, self._now_ns)
            yield f"servo_{part}"

    def _mate(
        self,
        part: str,
        goal: Goal,
        waypoint: str,
        stand_off: float,
        press: float = 0.0,
        approach_pace: float = 1.0,
    ) -> Steps[None]:
        """The slow, straight insertion begins `stand_off` before the waypoint."""
        yield from self._move(
            f"approach_{part}", part, goal, waypoint, back=stand_off, pace=approach_pace
        )
        pace = self.settings.contact_speed_mm_s * 1e-3 / self.settings.speed_m_s
        yield from self._move(f"insert_{part}", part, goal, waypoint, back=-press, pace=pace)

    def _move(
        self,
        state: str,
        part: str,
        goal: Goal,
        waypoint: str,
        *,
        back: float = 0.0,
        pace: float = 1.0,
        blend: float = 2e-4,
    ) -> Steps[None]:
        """In a straight line to a taught waypoint, carried along with the part as it was found.

        `back` stops short along the line of approach. The move ends `blend` seconds from there.
        """
        view = self._views[part]
        X_PT = inverse(view.X_WT @ view.X_TP) @ self._kinematics.forward(self._joints_rad[waypoint])
        from_view: Pose = view.X_TP @ pose((0, 0, -back)) @ X_PT
        pivot = inverse(X_PT)[:3, 3]
        self._require_reach(goal.at(self._now_ns) @ from_view)
        away = math.inf
        while away > blend:
            away = self._arm.to_pose(
                goal.at(self._now_ns) @ from_view, pivot, goal.drift, pace=pace
            )
            yield state

    def _to_joints(self, state: str, waypoint: str) -> Steps[None]:
        """Ends nearly there: a search pose need not be exact."""
        away = math.inf
        while away > 0.01:
            away = self._arm.to_joints(self._joints_rad[waypoint], self._arm.top_speed[1])
            yield state

    def _settled(self) -> bool:
        return self._arm.at_rest and np.abs(self._history.latest - self._arm.q).max() < 2e-4

    def _settle(self, state: str) -> Steps[None]:
        """Waits for the arm itself, which runs late, to reach the end of its stream."""
        deadline = self._unheld_s + PATIENCE_S
        while not self._settled():
            if self._unheld_s > deadline:
                raise GiveUp("arm_not_following")
            self._arm.brake()
            yield state


def check_taught(taught: Taught, plan: Sequence[Waypoint], arm: SerialArm) -> None:
    for waypoint in plan:
        joints = taught.joints_rad.get(waypoint.name)
        if joints is None or (waypoint.camera and waypoint.name not in taught.images):
            raise InputError(f"the taught data lacks the waypoint {waypoint.name}; teach again")
        if (
            joints.shape != arm.lower_rad.shape
            or (joints != joints.clip(arm.lower_rad, arm.upper_rad)).any()
        ):
            raise InputError(f"the taught waypoint {waypoint.name} is not a pose of this arm")


def _servo_signals(sighting: Sighting, error: Array) -> dict[str, float | Array]:
    assert sighting.points_px is not None
    return {
        "pixel_error_px": np.linalg.norm(sighting.points_px - sighting.goal_px, axis=1)
        .mean()
        .item(),
        "translation_error_mm": error[:3] * 1e3,
        "rotation_error_deg": np.degrees(error[3:]),
    }
