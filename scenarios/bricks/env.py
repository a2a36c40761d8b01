"""The wall-building task as a policy meets it: its action, observations and reward."""

import math

import numpy as np

from ...assets.bricks.brick import HEIGHT_M
from ...assets.bricks.datasheet import TOOL_M
from ...assets.bricks.robot import TOOL_LINK
from ...controllers.bricks.robot import BRICKS, LOAD, MAT, OBSTACLES, SLAM
from ...core.pose import transform
from ...sim.bricks.site import Site
from ...sim.rig import SimRig
from ..env.description import Actuator, Progress, Sense
from ..task import Metrics
from . import senses
from .judging import laid_bricks
from .task import BricksScenario


class BricksEnv:
    """Potential: 1 for each brick placed and 0.5 for holding the next, plus 0.4 x nearness.

    Nearness is 1 − log10(1 + distance in cm) / 3: of the magnet from the nearest plate of the next
    colour, or of the held brick from its place.
    """

    def __init__(self, scenario: BricksScenario, period_ns: int) -> None:
        controller, devices = scenario.controller, scenario.devices
        self._slots = controller.wall_pattern().slots(controller.joint_m)
        base = senses.Base(self._slots)
        arm = senses.FeelingArm(scenario.limits.get("arm"), period_ns)
        self._magnet = senses.Switch(period_ns)
        self.actuators: dict[str, Actuator] = {"base": base, "arm": arm, "magnet": self._magnet}
        self.senses: dict[str, Sense] = {
            "base": base,
            "arm": arm,
            "magnet": self._magnet,
            "imu": senses.FieldSense(turn_rad_s=(10, 3), acceleration_m_s2=(50, 3)),
            "wrist_camera": senses.DepthCameraSense(devices.wrist_camera),
            "front_camera": senses.DepthCameraSense(devices.front_camera),
            BRICKS: senses.BrickSense(),
            MAT: senses.MatSense(),
            LOAD: senses.FieldSense(held=(1, 1)),
            SLAM: senses.SlamSense(),
            OBSTACLES: senses.ObstacleSense(),
        }
        self.states = dict.fromkeys(("search", "carry"), (BRICKS, MAT, LOAD, SLAM, OBSTACLES))

    def state(self) -> str:
        return "carry" if self._magnet.on else "search"

    def progress(self, truth: SimRig, metrics: Metrics) -> Progress:
        assert isinstance(truth, Site)
        world, held = truth.world, truth.magnet.held
        placed = {
            k: each.brick for k, each in laid_bricks(truth, self._slots).items() if each.counts
        }
        slot = next((slot for k, slot in enumerate(self._slots) if k not in placed), None)
        potential, distance_m = float(len(placed)), 0.0
        if slot is not None:
            usable = [
                name
                for name, kind in truth.bricks.items()
                if kind.color == slot.color and name not in placed.values()
            ]
            if held in usable:
                potential += 0.5
                distance_m = math.dist(world.place_of(held)[0], slot.X_LB[:3, 3])
            else:
                face = transform(world.pose_of(TOOL_LINK), (0, 0, TOOL_M))
                plates = (world.poses_of(usable) @ (0, 0, HEIGHT_M / 2, 1))[:, :3]
                distance_m = float(np.linalg.norm(plates - face, axis=1).min(initial=10.0))
            potential += 0.4 * (1 - math.log10(1 + 100 * distance_m) / 3)
        return Progress(
            potential=potential,
            succeeded=slot is None,
            failure="collision" if metrics["collisions"] else None,
            info={"bricks_placed": len(placed), "distance_mm": 1e3 * distance_m},
        )
