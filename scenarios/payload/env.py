"""The slung-load task as a policy meets it: its action, observations and reward."""

import math

import numpy as np

from ...controllers.payload.controller import DETECTOR
from ...core.clock import to_ns
from ...sim.payload import dynamics
from ...sim.payload.devices import SimAutopilot
from ...sim.rig import SimRig
from ..env.description import Actuator, Progress, Sense
from ..env.flight import AttitudeStick, DetectionSense, SwingSense
from ..env.senses import CameraSense
from ..task import Metrics
from .task import PayloadScenario

_NEAR_M = 0.1
_GROUNDED_M = 0.1  # Resting on the ground would hold it very still.
_STAY_NS = to_ns(3.0)


class PayloadEnv:
    """Potential: −log10(1 + the payload's horizontal distance from its goal, in cm)."""

    def __init__(self, scenario: PayloadScenario, period_ns: int) -> None:
        self._mission = mission = scenario.controller.mission
        stick, camera = AttitudeStick(), scenario.devices.down_camera
        self.actuators: dict[str, Actuator] = {"autopilot": stick}
        self.senses: dict[str, Sense] = {
            "autopilot": stick,
            "swing_sensor": SwingSense(),
            "down_camera": CameraSense(camera),
        }
        self.states: dict[str, tuple[str, ...]] = {"hold": ()}
        if mission.kind == "search":
            self.senses[DETECTOR] = DetectionSense()
            self.states = {"approach": (DETECTOR,)}
        self._away_ns = 0  # When the payload was last not near its goal.

    def state(self) -> str:
        return next(iter(self.states))

    def progress(self, truth: SimRig, metrics: Metrics) -> Progress:
        autopilot = truth.devices["autopilot"]
        assert isinstance(autopilot, SimAutopilot)
        search = self._mission.kind == "search"
        goal = truth.world.mounts["helipad"][:2, 3] if search else np.array(self._mission.step_m)
        distance = math.dist(autopilot.airframe.motion[dynamics.LOAD : dynamics.LOAD + 2], goal)
        if distance > _NEAR_M:
            self._away_ns = truth.now_ns
        holding = not search and not any(self._mission.step_m)  # Then it must last the whole time.
        stay_ns = to_ns(self._mission.hold_s) if holding else _STAY_NS
        failures = {
            "collision": metrics["collisions"],
            "slack": metrics["slack"],
            "grounded": autopilot.airframe.motion[dynamics.LOAD + 2] < _GROUNDED_M,
        }
        return Progress(
            potential=-math.log10(1 + 100 * distance),
            succeeded=truth.now_ns - self._away_ns >= stay_ns,
            failure=next((name for name, failed in failures.items() if failed), None),
            info={"distance_mm": 1e3 * distance},
        )
