"""Picks up the nozzle and locks it onto the adapter: servo onto each, then replay taught motion."""

import math

import numpy as np

from ...assets.refuel.gripper import ARM
from ...core.arrays import Array, Pose
from ...core.clock import to_ns, to_s
from ...core.errors import UnreachableError
from ...core.interfaces import Decision
from ...core.messages import (
    GUARD,
    Command,
    Commands,
    GripperCommand,
    GripperState,
    GuardStatus,
    Inbox,
    JointState,
    JointTarget,
    Sighting,
)
from ...core.pose import inverse, pose
from ...core.taught import Taught
from ..arm_motion import ArmMotion
from ..joint_history import JointHistory
from ..mission import GiveUp, Steps
from ..paper_servo import PaperServo
from ..pose_servo import PoseServo
from ..visual_servo import Goal, VisualServo
from .settings import RefuelSettings
from .teaching import taught_views

_COMMAND_LIFE_NS = to_ns(0.1)
_COAST_NS = to_ns(0.45)  # A sighting older than this no longer steers; the arm brakes.
_HOME_WINDOW_RAD = math.radians(10)  # From farther, the way home is not known to be clear.
_PATIENCE_S = 3.0  # For the jaws to close, or the arm to catch up with its stream.
_STAND_OFF = {"nozzle": 0.04, "adapter": 0.025}  # Where the slow, straight insertion begins.
_BACK_AWAY = 0.15  # From above the holder, so that the way to the wing is clear of it.


class RefuelController:
    def __init__(self, settings: RefuelSettings, taught: Taught, period_ns: int) -> None:
        self.settings = settings  # Read at each use, so it may be replaced during a run.
        self._joints_rad = taught.joints_rad
        self._views = taught_views(taught)
        self._period_s = to_s(period_ns)
        self._history = JointHistory()
        self._gripper: GripperState | None = None
        self._guard = GuardStatus(captured_ns=0, delivered_ns=0, mode="running")
        self._motion: ArmMotion | None = None
        self._mission = self._run()
        self._state = "start"
        self._failure: str | None = None
        self._close_jaws: bool | None = None  # None until it is known that they hold nothing.
        self._carrying = False
        self._watching: str | None = None
        self._sightings: list[Sighting] = []
        self._signals: dict[str, float | Array] = {}
        self._now_ns = 0
        self._unheld_s = 0.0  # Stands still during a hold.
        self._running_s = 0.0  # Also slows with the guard's speed scale.

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        self._now_ns = now_ns
        self._take(inbox)
        if not self._history or self._gripper is None:
            return Decision(state=self._state)
        motion = self._motion = self._motion or ArmMotion(ARM, self._history.latest, self._period_s)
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
        if self._close_jaws is not None:
            commands["gripper"] = GripperCommand(expires_ns=expires_ns, close=self._close_jaws)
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

    def _take(self, inbox: Inbox) -> None:
        for name in ("arm", "gripper", GUARD, self._watching or ""):
            for message in inbox.get(name, ()):
                match message:
                    case JointState():
                        self._history.add(message)
                    case GripperState():
                        self._gripper = message
                    case GuardStatus():
                        self._guard = message
                    case Sighting():
                        self._sightings.append(message)

    @property
    def _arm(self) -> ArmMotion:
        assert self._motion is not None
        return self._motion

    @property
    def _gripped(self) -> bool:
        return self._gripper is not None and self._gripper.gripped

    def _run(self) -> Steps[None]:
        try:
            for state in self._refuel():
                yield state
                if self._gripper is not None and self._gripper.overloaded:
                    raise GiveUp("jammed")
                if self._carrying and not self._gripped:
                    raise GiveUp("nozzle_dropped")
        except GiveUp as stop:
            self._failure, self._watching = stop.reason, None
            deadline = self._unheld_s + _PATIENCE_S
            while not self._settled() and self._unheld_s < deadline:
                self._arm.brake()
                yield "stopped"
            yield "stopped"

    def _refuel(self) -> Steps[None]:
        if self._gripped:
            raise GiveUp("gripper_not_empty")
        if np.abs(self._arm.q - self._joints_rad["home"]).max() > _HOME_WINDOW_RAD:
            raise GiveUp("not_at_home")
        self._close_jaws = False
        yield from self._to_joints("start", "home")

        nozzle = yield from self._servo("nozzle")
        yield from self._mate("nozzle", nozzle, "nozzle_grasped", press=0.0)
        yield from self._settle("grasp")
        self._close_jaws = True
        deadline = self._unheld_s + _PATIENCE_S
        while not self._gripped:
            if self._unheld_s > deadline:
                raise GiveUp("grasp_failed")
            yield "grasp"
        self._carrying = True
        yield from self._move("lift", "nozzle", nozzle, "nozzle_lifted", pace=0.4)
        yield from self._move("lift", "nozzle", nozzle, "nozzle_lifted", back=_BACK_AWAY, blend=0.1)
        yield from self._to_joints("carry", "adapter_search")

        adapter = yield from self._servo("adapter")
        press = self.settings.press_mm * 1e-3
        yield from self._mate("adapter", adapter, "adapter_seated", press)
        pace = self.settings.twist_speed_deg_s / self.settings.turn_speed_deg_s
        yield from self._move("twist", "adapter", adapter, "adapter_locked", back=-press, pace=pace)
        yield from self._settle("twist")
        yield "coupled"

    def _servo(self, part: str) -> Steps[Goal]:
        view, arm = self._views[part], self._arm
        servo: VisualServo = (
            PoseServo(view, self.settings.best)
            if self.settings.method == "best"
            else PaperServo(view, self.settings.paper)
        )
        self._watching = part
        started_ns, started_s, seen_ns = self._now_ns, self._running_s, None
        while True:
            servo.settings = getattr(self.settings, self.settings.method)
            for sighting in self._sightings:
                X_WT = ARM.forward(self._history.at(sighting.captured_ns))
                fresh = seen_ns is None or sighting.captured_ns > seen_ns
                if fresh and sighting.found and servo.see(sighting, X_WT):
                    seen_ns, heard_ns = sighting.captured_ns, sighting.delivered_ns
                    self._signals = _servo_signals(sighting, servo.error)
            self._sightings.clear()
            unseen_ns = self._now_ns - (started_ns if seen_ns is None else heard_ns)
            if unseen_ns > to_ns(self.settings.lost_after_s):
                raise GiveUp("target_not_found" if seen_ns is None else "target_lost")
            if self._running_s - started_s > self.settings.servo_timeout_s:
                raise GiveUp("servo_timeout")
            if seen_ns is None or unseen_ns > _COAST_NS:
                arm.brake()
            elif goal := servo.converged(ARM.forward(self._history.latest), self._now_ns):
                self._watching = None
                return goal
            else:
                servo.drive(arm, self._now_ns)
            yield f"servo_{part}"

    def _mate(self, part: str, goal: Goal, waypoint: str, press: float) -> Steps[None]:
        yield from self._move(f"approach_{part}", part, goal, waypoint, back=_STAND_OFF[part])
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
        X_PT = inverse(view.X_WT @ view.X_TP) @ ARM.forward(self._joints_rad[waypoint])
        from_view: Pose = view.X_TP @ pose((0, 0, -back)) @ X_PT
        pivot = inverse(X_PT)[:3, 3]
        try:
            ARM.inverse(goal.at(self._now_ns) @ from_view, self._arm.q)
        except UnreachableError:
            raise GiveUp("unreachable") from None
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
        deadline = self._unheld_s + _PATIENCE_S
        while not self._settled():
            if self._unheld_s > deadline:
                raise GiveUp("arm_not_following")
            self._arm.brake()
            yield state


def _servo_signals(sighting: Sighting, error: Array) -> dict[str, float | Array]:
    assert sighting.points_px is not None
    return {
        "pixel_error_px": np.linalg.norm(sighting.points_px - sighting.goal_px, axis=1)
        .mean()
        .item(),
        "translation_error_mm": error[:3] * 1e3,
        "rotation_error_deg": np.degrees(error[3:]),
    }
