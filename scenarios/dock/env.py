"""The docking task as a policy meets it: its action, observations and reward."""

import math

import numpy as np

from ...core.clock import to_ns, to_s
from ...core.messages import BatteryState, Message
from ...perception.dock.view import KEYPOINTS, DockView
from ...sim.rig import SimRig
from ..env.description import Actuator, Progress, Sense, Values
from ..env.senses import OLDEST_S, CameraSense, between
from ..env.wheeled import BaseStick
from ..task import Metrics
from .scoring import nose_in_dock
from .task import DockScenario

_FULL_SPEED_M_S, _FULL_TURN_RAD_S = 0.5, 1.5
_LEVER_M = 0.2  # What a radian of heading is worth.
_STAY_NS = to_ns(0.3)


class BatterySense:
    def __init__(self) -> None:
        self.spaces = {"charge": between(0, 1), "charging": between(0, 1)}
        self._values: Values = {}

    def take(self, message: Message) -> None:
        assert isinstance(message, BatteryState)
        self._values = {"charge": message.charge, "charging": message.charging}

    def values(self, now_ns: int) -> Values:
        return self._values


class KeypointSense:
    """The own base and the best dock, each as last seen, from -1 to 1 across the frame."""

    def __init__(self) -> None:
        self.spaces = {
            "base": between(-2, 2, 4, 2),
            "dock": between(-2, 2, 4, 2),
            "dock_age_s": between(0, OLDEST_S),
        }
        self._values: dict[str, object] = {}
        self._dock_ns = -to_ns(OLDEST_S)

    def take(self, message: Message) -> None:
        assert isinstance(message, DockView)
        half_px = (np.array(message.image_px) - 1) / 2
        if message.base_px is not None:
            self._values["base"] = message.base_px[:, :2] / half_px - 1
        if len(message.docks_px):
            self._values["dock"] = message.docks_px[0, :, :2] / half_px - 1
            self._dock_ns = message.captured_ns

    def values(self, now_ns: int) -> Values:
        return {**self._values, "dock_age_s": to_s(now_ns - self._dock_ns)}


class DockEnv:
    """Potential: −log10(1 + the nose's distance from the pins in cm, heading included)."""

    def __init__(self, scenario: DockScenario, period_ns: int) -> None:
        stick = BaseStick(_FULL_SPEED_M_S, _FULL_TURN_RAD_S, holonomic=False)
        self.actuators: dict[str, Actuator] = {"base": stick}
        self.senses: dict[str, Sense] = {
            "base": stick,
            "battery": BatterySense(),
            "down_camera": CameraSense(scenario.devices.down_camera),
            KEYPOINTS: KeypointSense(),
        }
        self.states: dict[str, tuple[str, ...]] = {"dock": (KEYPOINTS,)}

    def state(self) -> str:
        return "dock"

    def progress(self, truth: SimRig, metrics: Metrics) -> Progress:
        gap, lateral, heading = nose_in_dock(truth.world)
        distance = math.hypot(max(gap, 0.0), lateral, _LEVER_M * heading)
        since_s = metrics["docking_time_s"]
        return Progress(
            potential=-math.log10(1 + 100 * distance),
            succeeded=since_s is not None and truth.now_ns - to_ns(since_s) >= _STAY_NS,
            failure="collision" if metrics["collisions"] else None,
            info={"distance_mm": 1e3 * distance},
        )
