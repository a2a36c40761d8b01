"""Picks up the nozzle and locks it onto the adapter: servo onto each, then replay taught motion."""

from ...assets.refuel.gripper import ARM
from ...core.messages import Commands, GripperCommand, GripperState, Inbox
from ...core.taught import Taught
from ..mission import GiveUp, Steps
from ..servo_mission import PATIENCE_S, ServoMission
from .settings import RefuelSettings
from .teaching import taught_views

_BACK_AWAY = 0.15  # From above the holder, so that the way to the wing is clear of it.


class RefuelController(ServoMission):
    settings: RefuelSettings

    def __init__(self, settings: RefuelSettings, taught: Taught, period_ns: int) -> None:
        super().__init__(settings, ARM, taught, taught_views(taught), period_ns)
        self._gripper: GripperState | None = None
        self._close_jaws: bool | None = None  # None until it is known that they hold nothing.
        self._carrying = False

    def _take(self, inbox: Inbox) -> None:
        super()._take(inbox)
        for message in inbox.get("gripper", ()):
            assert isinstance(message, GripperState)
            self._gripper = message

    def _has_readings(self) -> bool:
        return super()._has_readings() and self._gripper is not None

    def _other_commands(self, expires_ns: int) -> Commands:
        if self._close_jaws is None:
            return {}
        return {"gripper": GripperCommand(expires_ns=expires_ns, close=self._close_jaws)}

    @property
    def _gripped(self) -> bool:
        return self._gripper is not None and self._gripper.gripped

    def _steps(self) -> Steps[None]:
        for state in self._refuel():
            yield state
            if self._gripper is not None and self._gripper.overloaded:
                raise GiveUp("jammed")
            if self._carrying and not self._gripped:
                raise GiveUp("nozzle_dropped")

    def _refuel(self) -> Steps[None]:
        if self._gripped:
            raise GiveUp("gripper_not_empty")
        self._require_home()
        self._close_jaws = False
        yield from self._to_joints("start", "home")

        nozzle = yield from self._servo("nozzle")
        yield from self._mate("nozzle", nozzle, "nozzle_grasped", stand_off=0.04)
        yield from self._settle("grasp")
        self._close_jaws = True
        deadline = self._unheld_s + PATIENCE_S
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
        yield from self._mate("adapter", adapter, "adapter_seated", stand_off=0.025, press=press)
        pace = self.settings.twist_speed_deg_s / self.settings.turn_speed_deg_s
        yield from self._move("twist", "adapter", adapter, "adapter_locked", back=-press, pace=pace)
        yield from self._settle("twist")
        yield "coupled"
