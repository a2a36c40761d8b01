"""The task that takes a user's own arm and part, and the shape of its scenario files."""

from pathlib import Path

from pydantic import field_validator

from ...assets.connect.settings import Cell
from ...controllers.servo_settings import ServoMissionSettings
from ...core.errors import InputError
from ...core.settings import Section
from ...perception.model_choice import ModelChoice
from ...sim.connect.settings import ConnectDevices, ConnectWorld
from ...sim.settings import Delay
from ..schema import Scenario
from ..task import Metric, Task


class ConnectPerception(Section):
    part_model: ModelChoice = None
    """A folder made by `twinyard model train`, or `servers`; null is the example socket's."""
    latency_s: Delay = 0.02
    """The processing time that simulation charges for each frame."""


class ConnectScenario(Scenario):
    cell: Cell = Cell()
    """The arm, its tool and the part, as their data sheets give them."""
    world: ConnectWorld = ConnectWorld()
    """The truth, hidden from the controller."""
    devices: ConnectDevices = ConnectDevices()
    """How the simulated devices really behave, hidden from the controller."""
    controller: ServoMissionSettings = ServoMissionSettings()
    """What the controller is told."""
    perception: ConnectPerception = ConnectPerception()
    """The models and settings of the perception stages."""

    @field_validator("cell")
    @classmethod
    def _can_do_the_job(cls, cell: Cell) -> Cell:
        from ...assets.connect.cell import cell_model
        from ...sim.connect.layout import layout_of

        try:
            layout_of(cell_model(cell))
        except InputError as error:
            raise ValueError(str(error)) from None
        return cell


TASK = Task(
    name="connect",
    summary="Your own arm brings its plug to your own part; by default, a charging socket",
    folder=Path(__file__).parent,
    scenario_type=ConnectScenario,
    metrics={
        "error_mm": Metric("From the tool's tip to its place before the part, at the end"),
        "error_deg": Metric("The angle between them"),
        "collisions": Metric("How many pairs of bodies struck each other"),
        "servo_time_s": Metric("How long the servo took to converge", needs_truth=False),
        "servo_iterations": Metric("How many frames it took", needs_truth=False),
    },
    states=("start", "servo_part", "approach_part", "insert_part", "aligned", "stopped"),
    devices={"arm": "arm", "camera": "camera"},
    bodies=("tool", "part"),
    wiring_class=f"{__package__}.wiring:ConnectWiring",
    movable=("part",),
    models={"socket": f"{__package__}.models:SOCKET"},
    env_class=f"{__package__}.env:ConnectEnv",
    presentation_name=f"{__package__}.presentation:PRESENTATION",
)
