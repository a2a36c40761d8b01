"""The refuelling task as a policy meets it: its action, observations and reward."""

import math

from ...assets.refuel.adapter import SYMMETRY, adapter_part
from ...assets.refuel.gripper import ARM, X_GN
from ...assets.refuel.nozzle import LOCK_TURN_RAD, nozzle_part
from ...core.arrays import Pose
from ...core.pose import nearest_symmetric, separation, turn_z
from ...sim.refuel.coupling import seat_on_adapter
from ...sim.rig import SimRig
from ..env.arm import Jaws, VelocityArm
from ..env.description import Actuator, Progress, Sense
from ..env.senses import CameraSense, SightingSense
from ..task import Metrics
from .task import RefuelScenario

_TOP_SPEED_RAD_S = math.radians(120)
_LEVER_M = 0.05  # An angle counts as the arc that it makes at this radius.
_X_PM_LOCKED = turn_z(LOCK_TURN_RAD)


class RefuelEnv:
    """Potential: gripped − log10(1 + grasp gap in mm) − log10(1 + lock gap in mm).

    So the grip and each tenfold step closer are worth the same: the last millimetres count.
    """

    def __init__(self, scenario: RefuelScenario, period_ns: int) -> None:
        arm = VelocityArm(ARM, scenario.limits.get("arm"), period_ns, _TOP_SPEED_RAD_S)
        self._jaws = Jaws(period_ns)
        forward, up = scenario.devices.forward_camera, scenario.devices.up_camera
        self.actuators: dict[str, Actuator] = {"arm": arm, "gripper": self._jaws}
        self.senses: dict[str, Sense] = {
            "arm": arm,
            "gripper": self._jaws,
            "forward_camera": CameraSense(forward),
            "up_camera": CameraSense(up),
            "nozzle": SightingSense(len(nozzle_part().keypoints), forward),
            "adapter": SightingSense(len(adapter_part().keypoints), up),
        }
        self.states = {"servo_nozzle": ("nozzle",), "servo_adapter": ("adapter",)}
        force = scenario.require.get("peak_force_n")
        self._force_limit_n = math.inf if force is None or force.max is None else force.max

    def state(self) -> str:
        return "servo_adapter" if self._jaws.gripped else "servo_nozzle"

    def progress(self, truth: SimRig, metrics: Metrics) -> Progress:
        world = truth.world
        grasp_mm = _gap_mm(world.pose_of("gripper") @ X_GN, world.pose_of("nozzle"))
        X_PM = nearest_symmetric(seat_on_adapter(world), _X_PM_LOCKED, SYMMETRY)
        lock_mm = _gap_mm(X_PM, _X_PM_LOCKED)
        force_n = metrics["peak_force_n"] or 0.0
        too_hard = "excess_force" if force_n > self._force_limit_n else None
        return Progress(
            potential=self._jaws.gripped - math.log10((1 + grasp_mm) * (1 + lock_mm)),
            succeeded=bool(metrics["locked"]),
            failure="collision" if metrics["collisions"] else too_hard,
            info={"grasp_gap_mm": grasp_mm, "lock_gap_mm": lock_mm, "peak_force_n": force_n},
        )


def _gap_mm(X_WA: Pose, X_WB: Pose) -> float:
    distance, angle = separation(X_WA, X_WB)
    return 1e3 * (distance + angle * _LEVER_M)
