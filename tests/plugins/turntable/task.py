"""One joint turns a camera until a lamp is where teaching saw it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from twinyard.core.settings import NonNegative, Number, Positive, Section, Triple
from twinyard.scenarios.schema import ControllerSection, Scenario
from twinyard.scenarios.task import Metric, Task
from twinyard.sim.settings import ArmSettings, CameraSettings, WorldSettings


class TurntableWorld(WorldSettings):
    bearing_deg: Annotated[Number, Field(ge=-180, le=180)] = 20.0
    """Where the lamp stands. The camera sees 40 degrees to each side."""
    lamp_offset_mm: Triple = (0.0, 0.0, 0.0)
    """From its place on the circle of 1 m."""


class TurntableDevices(Section):
    arm: ArmSettings = ArmSettings(command_lag_s=0.02)
    camera: CameraSettings = CameraSettings(width_px=64, height_px=16, rate_hz=20, latency_s=0.02)


class TurntableController(ControllerSection):
    method: Literal["best", "paper"] = "best"
    """`paper` uses half the gain."""
    gain_per_s: Annotated[Positive, Field(le=50)] = 3.0
    """Turning speed for each radian of error."""
    hold_s: NonNegative = 0.5
    """How long it stays on the lamp before it finishes."""


class TurntableScenario(Scenario):
    world: TurntableWorld = TurntableWorld()
    devices: TurntableDevices = TurntableDevices()
    controller: TurntableController = TurntableController()


TASK = Task(
    name="turntable",
    summary="A turntable points its camera at a lamp.",
    folder=Path(__file__).parent / "scenarios",
    scenario_type=TurntableScenario,
    metrics={
        "aimed": Metric("The table points within 1 degree of the lamp.", kind=bool),
        "error_deg": Metric("The angle from the table's heading to the lamp."),
        "turn_time_s": Metric("Until the controller first holds.", needs_truth=False),
    },
    states=("look", "turn", "hold", "done"),
    devices={"arm": "arm", "camera": "camera"},
    bodies=("table", "lamp"),
    env_class="turntable.env:TurntableEnv",
    wiring_class="turntable.wiring:TurntableWiring",
)
