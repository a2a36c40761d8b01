"""The gripper's jaws and its passive wrist."""

import numpy as np

from ...assets.refuel.gripper import COUNTERBALANCE_N, JAW_SEAT, JAW_STROKE, JAWS, WRIST
from ...core.arrays import Pose
from ...core.messages import Command, GripperCommand, GripperState
from ...core.pose import inverse, separation
from ..joints import Joints
from ..rig import SimDevice
from ..settings import DeviceSettings
from ..world import CONTACT_SLOP_M, World

_JAW_SPEED = 0.006  # m/s
# The first jaw goes to a stop that locates the nozzle; the weaker second one clamps against it.
_JAW_FORCES = (900.0, 450.0)
_JAW_GAINS = (0.2, 0.025)  # The second is throttled, or it would slam after each stick.
_SEATED_M = 2 * (JAW_SEAT + CONTACT_SLOP_M * 2**0.5) - 1e-5  # The jaws' travel, in both vees.
_CLAMPED_N = 300.0  # Each pin must press this hard for the nozzle to be held.
HOLDING_FORCE_N = 500.0  # An estimate: it carries the nozzle, and slips before the wrist breaks.
_GRIP_WINDOW = 0.001  # How near their seats the jaws must stall for their switch to report a grip.
_SLIP_M = 0.003  # A nozzle that has slipped this far is left to plain contact again.


class SimGripper(SimDevice):
    """Contact guides the pins in and centres the nozzle; friction holds it once both pins press.

    A latching valve drives the jaws, so they stay put when commands or power stop.
    """

    def __init__(self, world: World, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._world = world
        self._jaws = Joints(world, JAWS)
        self._wrist = Joints(world, [axis.name for axis in WRIST])
        self._slide = Joints(world, ["wrist_z"])
        world.before_step.append(lambda: self._slide.push([COUNTERBALANCE_N]))
        self._jaw_step = _JAW_SPEED * world.step_s
        self._close = False
        self._travel = 0.0
        self._X_GN_held: Pose | None = None
        self._drive_jaws()

    def start_closed(self) -> None:
        """The initial condition of a world that begins with the nozzle in hand."""
        self._close, self._travel = True, JAW_STROKE
        self._jaws.start_at([JAW_SEAT, JAW_SEAT])
        self._drive_jaws()

    def sample(self, captured_ns: int, delivered_ns: int) -> GripperState:
        if self._X_GN_held is not None and separation(self._X_GN_held, self._X_GN())[0] > _SLIP_M:
            self._let_go()
        stalled = abs(sum(self._jaws.positions()) - 2 * JAW_SEAT) < _GRIP_WINDOW
        deflections = zip(WRIST, self._wrist.positions(), strict=True)
        return GripperState(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            gripped=stalled and self._travel == JAW_STROKE,
            overloaded=any(abs(deflection) > axis.switch for axis, deflection in deflections),
        )

    def accept(self, command: Command, now_ns: int) -> None:
        assert isinstance(command, GripperCommand)
        if self.powered and command.expires_ns >= now_ns:
            self._close = command.close

    def actuate(self, now_ns: int) -> None:
        step = self._jaw_step if self._close else -self._jaw_step
        travel = min(max(self._travel + step, 0.0), JAW_STROKE)
        if travel != self._travel:
            self._travel = travel
            self._let_go()
        elif travel == JAW_STROKE and self._X_GN_held is None and self._clamping():
            self._take_hold()
        # A servo to zero whose effort is capped at the spring's force is that spring, and stable.
        deflections = zip(WRIST, self._wrist.positions(), strict=True)
        efforts = [axis.preload + axis.stiffness * abs(shift) for axis, shift in deflections]
        self._wrist.drive([0.0] * len(WRIST), None, efforts)

    def _X_GN(self) -> Pose:
        return inverse(self._world.pose_of("gripper")) @ self._world.pose_of("nozzle")

    def _clamping(self) -> bool:
        if sum(self._jaws.positions()) < _SEATED_M:
            return False  # The nozzle is askew; contact goes on centring it.
        forces = {frozenset(pair): force for pair, force in self._world.contacts().items()}
        presses = (forces.get(frozenset((jaw, "nozzle")), 0.0) for jaw in JAWS)
        return all(np.linalg.norm(force) > _CLAMPED_N for force in presses)

    def _take_hold(self) -> None:
        self._X_GN_held = self._X_GN()
        self._world.hold("gripper", "nozzle", HOLDING_FORCE_N)
        self._jaws.drive(self._jaws.positions(), None, _JAW_FORCES)
        for jaw in JAWS:
            self._world.set_colliding(jaw, "nozzle", False)

    def _let_go(self) -> None:
        if self._X_GN_held is not None:
            self._X_GN_held = None
            self._world.release("gripper", "nozzle")
            for jaw in JAWS:
                self._world.set_colliding(jaw, "nozzle", True)
        self._drive_jaws()

    def _drive_jaws(self) -> None:
        self._jaws.drive([min(self._travel, JAW_SEAT), self._travel], None, _JAW_FORCES, _JAW_GAINS)
