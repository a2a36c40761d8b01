"""The docking task and the shape of its scenario files."""

from pathlib import Path

from ...controllers.dock.settings import DockSettings
from ...core.settings import Section
from ...perception.model_choice import ModelChoice
from ...sim.dock.settings import DockDevices, DockWorld
from ...sim.settings import Delay
from ..schema import Scenario
from ..task import Metric, Task


class DockPerception(Section):
    ohmni_model: ModelChoice = None
    """In place of the shipped model: a folder from `model train`, or `servers`."""
    latency_s: Delay = 0.01
    """The processing time that simulation charges for each frame."""


class DockScenario(Scenario):
    world: DockWorld = DockWorld()
    """The truth, hidden from the controller."""
    devices: DockDevices = DockDevices()
    """How the simulated devices really behave, hidden from the controller."""
    controller: DockSettings = DockSettings()
    """What the controller is told."""
    perception: DockPerception = DockPerception()
    """The models and settings of the perception stages."""


TASK = Task(
    name="dock",
    summary="An Ohmni calibrates its camera from its own base, and drives onto its charger",
    folder=Path(__file__).parent,
    scenario_type=DockScenario,
    metrics={
        "docked": Metric("The battery reports charging at the end", bool, needs_truth=False),
        "docking_time_s": Metric("When that charging began", needs_truth=False),
        "retries": Metric("How often it backed off", needs_truth=False),
        "lateral_error_mm": Metric("At first contact, from the dock's axis to the robot's nose"),
        "heading_error_deg": Metric("At first contact, between the robot's axis and the dock's"),
        "contact_speed_mm_s": Metric("At first contact"),
        "peak_contact_n": Metric("The largest force between a pin and its pad"),
        "collisions": Metric("How many things the robot struck, apart from pads on pins"),
    },
    states=(
        *("calibrate", "search", "approach", "align", "dock", "confirm", "back_off"),
        *("done", "stopped"),
    ),
    devices={"base": "base", "battery": "battery", "down_camera": "camera"},
    bodies=("ohmni", "head", "dock"),
    wiring_class=f"{__package__}.wiring:DockWiring",
    movable=("dock",),
    drivers={"base": "ohmni"},
    models={"ohmni": f"{__package__}.models:OHMNI"},
    env_class=f"{__package__}.env:DockEnv",
    presentation_name=f"{__package__}.presentation:PRESENTATION",
)
