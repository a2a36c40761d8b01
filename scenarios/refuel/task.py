"""The refuelling task and the shape of its scenario files."""

from pathlib import Path

from ...controllers.refuel.settings import RefuelSettings
from ...core.settings import Section
from ...perception.model_choice import ModelChoice
from ...sim.refuel.settings import RefuelDevices, RefuelWorld
from ...sim.settings import Delay
from ..schema import Scenario
from ..task import Metric, Task


class RefuelPerception(Section):
    nozzle_model: ModelChoice = None
    """A folder made by `twinyard model train nozzle`, or `servers`; null is the shipped model."""
    adapter_model: ModelChoice = None
    """A folder made by `twinyard model train adapter`, or `servers`; null is the shipped one."""
    latency_s: Delay = 0.02
    """The processing time that simulation charges for each frame."""


class RefuelScenario(Scenario):
    world: RefuelWorld = RefuelWorld()
    """The truth, hidden from the controller."""
    devices: RefuelDevices = RefuelDevices()
    """How the simulated devices really behave, hidden from the controller."""
    controller: RefuelSettings = RefuelSettings()
    """What the controller is told."""
    perception: RefuelPerception = RefuelPerception()
    """The models and settings of the perception stages."""


_ERROR = "of the {}'s mating frame from its taught place, seen from the gripper, at convergence"

TASK = Task(
    name="refuel",
    summary="A Yaskawa GP25 picks up a fuel nozzle and locks it onto a wing, by camera alone",
    folder=Path(__file__).parent,
    scenario_type=RefuelScenario,
    metrics={
        "locked": Metric("The lugs are behind the hooks and the nozzle is turned home", bool),
        "collisions": Metric("Pairs of parts that met, unintended, with more than 5 N"),
        "peak_force_n": Metric("The largest net contact force on the gripper or on the adapter"),
        "servo_time_s": Metric("The time that the slower servo took", needs_truth=False),
        "servo_iterations": Metric("The frames that the slower servo used", needs_truth=False),
        "servo_rebound_mm": Metric("The most that a servo's error grew again once halved"),
        "tip_error_mm": Metric(
            "The held nozzle's distance from the adapter's axis at first contact"
        ),
        "nozzle_error_mm": Metric("Distance " + _ERROR.format("nozzle")),
        "nozzle_error_deg": Metric("Angle " + _ERROR.format("nozzle")),
        "adapter_error_mm": Metric("Distance " + _ERROR.format("adapter")),
        "adapter_error_deg": Metric(
            "Angle, modulo 120 degrees of roll, " + _ERROR.format("adapter")
        ),
    },
    states=(
        "start",
        "servo_nozzle",
        "approach_nozzle",
        "insert_nozzle",
        "grasp",
        "lift",
        "carry",
        "servo_adapter",
        "approach_adapter",
        "insert_adapter",
        "twist",
        "coupled",
        "stopped",
    ),
    devices={"arm": "arm", "gripper": "gripper", "forward_camera": "camera", "up_camera": "camera"},
    bodies=("gripper", "nozzle", "adapter"),
    movable=("holder", "wing"),
    wiring_class=f"{__package__}.wiring:RefuelWiring",
    env_class=f"{__package__}.env:RefuelEnv",
    presentation_name=f"{__package__}.presentation:PRESENTATION",
    models={name: f"{__package__}.models:{name.upper()}" for name in ("nozzle", "adapter")},
)
