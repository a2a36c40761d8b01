"""The wall-building task and the shape of its scenario files."""

from pathlib import Path
from typing import Self

from pydantic import model_validator

from ...assets.bricks.datasheet import MOST_LAYERS
from ...assets.bricks.pattern import check_pattern
from ...controllers.bricks.settings import BricksSettings
from ...core.errors import InputError
from ...core.settings import Section
from ...perception.model_choice import ModelChoice
from ...sim.bricks.settings import BricksDevices, BricksWorld
from ...sim.settings import Delay
from ..schema import Scenario
from ..task import Metric, Task

LONGEST_WALL_M = 15.0
# The paper's modules in order, each with the state that shows it to have succeeded.
MODULES = {"search": "track", "track": "align", "align": "grasp", "grasp": "carry"}
CAUSES = {
    "slam": "SLAM had lost its pose, or had drifted 0.25 m since the last brick",
    "collision": "the robot hit something on the way",
    "vision": "the brick or the wall was not found",
    "handling": "the brick was not picked up, or was dropped",
    "accuracy": "the brick was laid, but is not within 20 mm and 3 degrees",
}


class BricksPerception(Section):
    bricks_model: ModelChoice = None
    """A folder made by `twinyard model train bricks`, or `servers`, in place of the shipped one."""
    latency_s: Delay = 0.01
    """The processing time that simulation charges for each wrist frame."""


class BricksScenario(Scenario):
    world: BricksWorld = BricksWorld()
    """The truth, hidden from the controller."""
    devices: BricksDevices = BricksDevices()
    """How the simulated devices really behave, hidden from the controller."""
    controller: BricksSettings = BricksSettings()
    """What the controller is told."""
    perception: BricksPerception = BricksPerception()
    """The models and settings of the perception stages."""

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        try:
            pattern = self.controller.wall_pattern()
            check_pattern(
                pattern,
                joint_m=self.controller.joint_m,
                max_layers=MOST_LAYERS,
                max_length_m=LONGEST_WALL_M,
                stock=self.world.piles.stock(pattern.counts),
                source=str(self.controller.pattern_file or "controller.pattern"),
            )
        except InputError as error:
            raise ValueError(str(error)) from None
        return self


TASK = Task(
    name="bricks",
    summary="A UR5 on a mecanum base builds a wall from a pattern file, without GPS",
    folder=Path(__file__).parent,
    scenario_type=BricksScenario,
    metrics={
        "bricks_total": Metric("The bricks in the pattern", needs_truth=False),
        "bricks_placed": Metric("Those that end at rest within 20 mm and 3 degrees of their place"),
        "placed_pct": Metric("Their share of the pattern"),
        "place_error_mm": Metric("The median distance of a laid brick from its place"),
        "worst_error_mm": Metric("The largest"),
        "worst_error_deg": Metric("The largest angle between a laid brick and its place"),
        "seconds_per_brick": Metric("The whole run's time, over the bricks placed"),
        "collisions": Metric("Pairs of things that met, unintended, with more than 5 N"),
        "avoidable_collisions": Metric("Those, but for a brick that has just fallen in the way"),
        "carried_over": Metric("Trials that began with the last one's brick still in hand"),
        "ate_mm": Metric("SLAM's absolute trajectory error: RMS, after a rigid alignment"),
        "slam_lost_pct": Metric("The share of SLAM's frames with no pose", needs_truth=False),
        **{f"{module}_ok": Metric(f"Bricks that got through `{module}`") for module in MODULES},
        **{
            f"lost_to_{cause}": Metric(f"Bricks lost because {why}")
            for cause, why in CAUSES.items()
        },
    },
    states=(
        "start",
        "find_mat",
        "survey",
        "search",
        "track",
        "align",
        "grasp",
        "carry",
        "place",
        "check",
        "relay",
        "recover",
        "done",
        "stopped",
    ),
    devices={
        "base": "base",
        "imu": "imu",
        "arm": "arm",
        "magnet": "magnet",
        "wrist_camera": "camera",
        "front_camera": "camera",
    },
    bodies=("chassis", "wrist_3", "brick_*"),
    wiring_class=f"{__package__}.wiring:BricksWiring",
    drivers={"arm": "ur_rtde", "wrist_camera": "ros_camera", "front_camera": "ros_camera"},
    models={"bricks": "twinyard.scenarios.brick_recipe:BRICKS"},
    env_class=f"{__package__}.env:BricksEnv",
    presentation_name=f"{__package__}.presentation:PRESENTATION",
)
