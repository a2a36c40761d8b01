"""The `controller` section of a slung-load scenario. Light to import."""

from typing import Annotated, Literal

from pydantic import Field

from ...assets.payload import datasheet
from ...core.settings import NonNegative, Number, Positive, Section
from ..settings import ControllerSection

Gain = Annotated[Number, Field(gt=0, le=20)]
Metres = Annotated[Number, Field(ge=-50, le=50)]


# The defaults of both baselines are what benchmarks/tune_payload.py finds.
class PaperSettings(Section):
    velocity_gain: Gain = 5.34
    """k_v, of the payload's velocity loop, per second."""
    swing_gain: Gain = 3.04
    """K and K_p, of the swing loop, per second."""
    bandwidth_rad_s: Gain = 1.055
    """The controller's, ω_c."""
    observer_rad_s: Gain = 0.966
    """The observer's, ω₀."""


class PidSettings(Section):
    velocity_gain: Gain = 2.06
    """k_v, of the payload's velocity loop, per second."""
    swing_gain: Gain = 3.39
    """K and K_p, of the swing loop, per second."""
    p: Gain = 0.844
    """Wanted velocity for each metre of error, per second."""
    i: Annotated[NonNegative, Field(le=20)] = 0.264
    """For its integral."""
    d: Annotated[NonNegative, Field(le=20)] = 0.41
    """Against the payload's velocity."""


class BestSettings(Section):
    move_time_s: Annotated[Number, Field(ge=1, le=20)] = 3.6
    """How long the smooth reference takes over a step of up to a metre."""
    stiffness: Annotated[Number, Field(ge=0.5, le=200)] = 80.0
    """The regulator's weight on the payload's error: m/s² of thrust that a metre is worth."""


class Mission(Section):
    kind: Literal["search", "hold"] = "search"
    """`search` cruises until it sees the H, and holds over that. `hold` stays where it starts."""
    cruise_m_s: Annotated[Number, Field(ge=0.02, le=0.5)] = 0.2
    """The speed of the search, straight ahead."""
    search_m: Annotated[Positive, Field(le=100)] = 8.0
    """How far ahead it searches before it gives up."""
    target_width_m: Positive = 0.8
    """Of the H. A detection of another size is ignored."""
    lost_after_s: Positive = 4.0
    """The mission stops when the H has been out of sight for this long."""
    step_m: tuple[Metres, Metres] = (0.0, 0.0)
    """For `hold`: a step of the payload's setpoint, in x and y."""
    step_time_s: NonNegative = 6.0
    """When that step is commanded."""
    hold_s: Positive = 10.0
    """How long it holds, after the step or on reaching the H."""


class PayloadSettings(ControllerSection):
    method: Literal["best", "paper", "pid"] = "best"
    """The paper's cascade under LADRC (`paper`) or `pid`, or a regulator on a flat reference."""
    rate_hz: Annotated[Number, Field(ge=30, le=240)] = 60.0
    """How often the position law runs."""
    payload_kg: Annotated[Number, Field(ge=0.02, le=5)] = datasheet.PAYLOAD_KG
    """What the controller takes the load's mass to be."""
    cable_m: Annotated[Number, Field(ge=0.2, le=5)] = datasheet.CABLE_M
    """What it takes the cable's length to be."""
    tilt_deg: Annotated[Number, Field(ge=5, le=45)] = 25.0
    """The most tilt that it asks for."""
    mission: Mission = Mission()
    best: BestSettings = BestSettings()
    paper: PaperSettings = PaperSettings()
    pid: PidSettings = PidSettings()
