"""The slung-load task and the shape of its scenario files."""

from pathlib import Path

from ...controllers.payload.settings import PayloadSettings
from ...core.settings import Section
from ...perception.model_choice import ModelChoice
from ...sim.payload.settings import PayloadDevices, PayloadWorld
from ...sim.settings import Delay
from ..schema import Scenario
from ..task import Metric, Task


class PayloadPerception(Section):
    helipad_model: ModelChoice = None
    """In place of the shipped model: a folder from `model train` or `prune`, or `servers`."""
    latency_s: Delay = 0.01
    """The processing time that simulation charges for each frame."""


class PayloadScenario(Scenario):
    world: PayloadWorld = PayloadWorld()
    """The truth, hidden from the controller."""
    devices: PayloadDevices = PayloadDevices()
    """How the simulated devices really behave, hidden from the controller."""
    controller: PayloadSettings = PayloadSettings()
    """What the controller is told."""
    perception: PayloadPerception = PayloadPerception()
    """The models and settings of the perception stages."""


TASK = Task(
    name="payload",
    summary="An F450 quadrotor finds a helipad's H and holds its slung load over it",
    folder=Path(__file__).parent,
    scenario_type=PayloadScenario,
    metrics={
        "hover_error_mm": Metric(
            "The payload's RMS horizontal distance from the H, over the last 5 s"
        ),
        "false_lock": Metric("It hovered over something that is not the H", bool),
        "step_time_s": Metric("When the step was commanded", needs_truth=False),
        "settling_time_s": Metric("From then until the payload stays within 2% of the step"),
        "overshoot_pct": Metric("How far the payload passed the step's end"),
        "residual_swing_deg": Metric("The largest swing from 1 s after settling"),
        "energy_j": Metric("Drawn from the battery between the step and settling"),
        "rms_error_mm": Metric("The payload's RMS horizontal error from the step to the end"),
        "peak_swing_deg": Metric("The cable's largest angle from the vertical"),
        "least_tension_n": Metric("The cable's lowest tension"),
        "slack": Metric("The tension fell below zero: a real cable would have gone slack", bool),
        "collisions": Metric("How many of the aircraft and the load struck the ground"),
    },
    states=("takeover", "hold", "step", "cruise", "approach", "hover", "done", "stopped"),
    devices={"autopilot": "autopilot", "swing_sensor": "swing_sensor", "down_camera": "camera"},
    bodies=("quadrotor", "payload"),
    wiring_class=f"{__package__}.wiring:PayloadWiring",
    movable=("helipad",),
    drivers={"autopilot": "mavlink", "swing_sensor": "mavlink_swing"},
    models={
        "helipad": f"{__package__}.models:HELIPAD",
        "cross": "twinyard.scenarios.picture_recipe:CROSS",
    },
    env_class=f"{__package__}.env:PayloadEnv",
    predictor_class=f"{__package__}.fitting:FlightPredictor",
    presentation_name=f"{__package__}.presentation:PRESENTATION",
)
