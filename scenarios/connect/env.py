"""The `connect` task as a policy meets it: its action, observations and reward."""

import math

from ...assets.connect.cell import cell_model
from ...controllers.connect import PART
from ...sim.rig import SimRig
from ..env.arm import VelocityArm
from ..env.description import Actuator, Progress, Sense
from ..env.senses import CameraSense, SightingSense
from ..task import Metrics
from .scoring import misalignment
from .task import ConnectScenario

_TOP_SPEED_RAD_S = math.radians(120)
_SUCCESS_MM = _SUCCESS_DEG = 0.5


class ConnectEnv:
    """Potential: −log10(1 + gap in mm), an angle counting as its arc at the part's rim."""

    def __init__(self, scenario: ConnectScenario, period_ns: int) -> None:
        self._cell, camera = cell_model(scenario.cell), scenario.devices.camera
        arm = VelocityArm(self._cell.arm, scenario.limits.get("arm"), period_ns, _TOP_SPEED_RAD_S)
        self.actuators: dict[str, Actuator] = {"arm": arm}
        self.senses: dict[str, Sense] = {
            "arm": arm,
            "camera": CameraSense(camera),
            PART: SightingSense(len(self._cell.target.part.keypoints), camera),
        }
        self.states = {"servo_part": (PART,)}

    def state(self) -> str:
        return "servo_part"

    def progress(self, truth: SimRig, metrics: Metrics) -> Progress:
        distance, angle = misalignment(truth.world, self._cell)
        gap_mm = 1e3 * (distance + angle * self._cell.target.shape.radius)
        return Progress(
            potential=-math.log10(1 + gap_mm),
            succeeded=1e3 * distance < _SUCCESS_MM and math.degrees(angle) < _SUCCESS_DEG,
            failure="collision" if metrics["collisions"] else None,
            info={"gap_mm": gap_mm},
        )
