"""The homing task and the shape of its scenario files."""

from pathlib import Path

from pydantic import FilePath

from ...controllers.homing.settings import HomingSettings
from ...core.settings import Section
from ...sim.homing.settings import HomingDevices, HomingWorld
from ...sim.settings import Delay
from ..schema import Scenario
from ..task import Metric, Task


class HomingPerception(Section):
    calibration: FilePath | None = None
    """Your camera's ROS or OpenCV calibration, in place of the published AR.Drone 2.0 lens."""
    latency_s: Delay = 0.01
    """The processing time that simulation charges for each frame."""


class HomingScenario(Scenario):
    world: HomingWorld = HomingWorld()
    """The truth, hidden from the controller."""
    devices: HomingDevices = HomingDevices()
    """How the simulated devices really behave, hidden from the controller."""
    controller: HomingSettings = HomingSettings()
    """What the controller is told."""
    perception: HomingPerception = HomingPerception()
    """The settings of the recogniser."""


def _own(description: str) -> Metric:
    return Metric(description, needs_truth=False)


TASK = Task(
    name="homing",
    summary="An AR.Drone flies a taught map of landmarks, and learns to anticipate",
    folder=Path(__file__).parent,
    scenario_type=HomingScenario,
    metrics={
        "arrived": Metric("It announced arrival within 0.15 m and 5° of the taught pose", bool),
        "position_error_mm": Metric("Its distance from the goal's taught pose at that moment"),
        "heading_error_deg": Metric("Its heading's error at that moment"),
        "false_arrivals": Metric("Wrong announcements, and landmarks on the way mistaken by 0.6 m"),
        "collisions": Metric("How often it struck the building"),
        "clearance_mm": Metric("The least gap between the hull and the building, up to 500"),
        "arrival_time_s": _own("When it announced arrival"),
        "edges_flown": _own("Manoeuvres that it completed"),
        "replans": _own("Manoeuvres that it gave up"),
        "first_error_px": _own("The RMS image error of the first approach"),
        "trial_error_px": _own("The RMS image error of the trials, whose weights are frozen"),
        "unseen_pct": _own("The most frames of any approach whose error had to be estimated"),
        "first_feedback_pct": _own("The feedback's share of the command in the first approach"),
        "trial_feedback_pct": _own("Its mean share in the trials"),
    },
    states=(
        *("ready", "takeoff", "search", "turn", "look", "replan", "approach", "settle", "arrived"),
        *("retreat", "practice", "trial", "landing", "done", "stopped"),
    ),
    devices={"drone": "drone", "front_camera": "camera"},
    bodies=("drone",),
    wiring_class=f"{__package__}.wiring:HomingWiring",
    drivers={"front_camera": "ardrone_camera"},
    env_class=f"{__package__}.env:HomingEnv",
    presentation_name=f"{__package__}.presentation:PRESENTATION",
)
