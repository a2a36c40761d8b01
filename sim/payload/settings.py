"""The `world` and `devices` sections of a slung-load scenario. Light to import."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ...assets.payload import datasheet
from ...core.settings import Integer, NonNegative, Number, Positive, Section, Triple
from ..settings import CameraSettings, Delay, DeviceSettings, Pixels, Rate, Wind, WorldSettings

Factor = Annotated[NonNegative, Field(le=10)]
Distance = Annotated[Number, Field(ge=-80, le=80)]


class SinusoidalForce(Section):
    """A horizontal force on the payload."""

    amplitude_n: Annotated[NonNegative, Field(le=100)] = 0.0
    """The force's peak."""
    frequency_hz: Annotated[Positive, Field(le=20)] = 0.1
    """Its frequency."""
    toward_deg: Number = 0.0
    """Its first direction, anticlockwise from +x."""
    from_s: NonNegative = 0.0
    """When it begins."""


class PayloadWorld(WorldSettings):
    light_elevation_deg: Annotated[Number, Field(ge=0, le=90)] = 55.0
    """The sun's height above the horizon."""
    payload_kg: Annotated[Number, Field(ge=0.02, le=5)] = datasheet.PAYLOAD_KG
    """The load's mass."""
    cable_m: Annotated[Number, Field(ge=0.2, le=5)] = datasheet.CABLE_M
    """From the Cardan joint to the load's centre."""
    pivot_m: Annotated[NonNegative, Field(le=0.3)] = datasheet.PIVOT_M
    """How far the Cardan joint is below the aircraft's centre of mass."""
    height_m: Annotated[Number, Field(ge=0.5, le=50)] = 3.0
    """Of the aircraft, which starts in a pilot's hover over the origin, facing +x."""
    start_swing_deg: tuple[
        Annotated[Number, Field(ge=-60, le=60)], Annotated[Number, Field(ge=-60, le=60)]
    ] = (0.0, 0.0)
    """The Cardan joint's angles at the start."""
    drag: Factor = 1.0
    """Multiplies the air's drag on the aircraft and on the load."""
    downwash: Factor = 1.0
    """Multiplies the speed of the rotors' wash at the load."""
    battery_wh: Positive = datasheet.BATTERY_WH
    """The charge at the start. The rotors weaken as it runs out."""
    wind: Wind = Wind()
    disturbance: SinusoidalForce = SinusoidalForce()
    target_m: tuple[Distance, Distance] = (3.5, 0.0)
    """The centre of the H."""
    target_yaw_deg: Number = 0.0
    """How the H is turned."""
    target_width_m: Annotated[Number, Field(ge=0.1, le=5)] = 0.8
    """The width of the H, and of the distractors."""
    distractors: Annotated[Integer, Field(ge=0, le=200)] = 0
    """How many look-alike pads lie along the way."""
    scenery: Annotated[Integer, Field(ge=0)] = 0
    """Picks the ground, and the distractors and their places."""

    @model_validator(mode="after")
    def _starts_in_the_air(self) -> Self:
        if self.height_m < self.pivot_m + self.cable_m + 0.2:
            raise ValueError("height_m leaves the load less than 0.2 m above the ground")
        return self


class AutopilotSettings(DeviceSettings):
    rate_hz: Rate = 60.0
    """Readings a second."""
    latency_s: Delay = 0.015
    """From a reading's capture to its delivery."""
    hover_kg: Positive = datasheet.MASS_KG + datasheet.PAYLOAD_KG
    """The mass that the calibrated hover thrust lifts."""
    position_noise_mm: NonNegative = 2.0
    """The standard deviation on each axis."""
    position_drift_mm: NonNegative = 0.0
    """How far the horizontal position estimate wanders in a second, as a random walk."""
    velocity_noise_mm_s: NonNegative = 10.0
    """The standard deviation on each axis."""
    attitude_noise_deg: NonNegative = 0.05
    """The standard deviation on each axis."""
    attitude_bias_deg: Triple = (0.0, 0.0, 0.0)
    """The error of its roll, pitch and yaw, in what it reports and in what it holds."""


class SwingSensorSettings(DeviceSettings):
    rate_hz: Rate = 60.0
    """Readings a second."""
    latency_s: Delay = 0.015
    """From a reading's capture to its delivery."""
    noise_deg: NonNegative = 0.05
    """The standard deviation on each angle."""
    bias_deg: tuple[Number, Number] = (0.0, 0.0)
    """The error of each angle's zero."""


class DownCameraSettings(CameraSettings):
    width_px: Pixels = 320
    height_px: Pixels = 240
    focal_scale: Annotated[Number, Field(ge=0.1, le=10)] = datasheet.FOCAL_SCALE
    """The true focal length, as a multiple of the image's longer side."""


class PayloadDevices(Section):
    autopilot: AutopilotSettings = AutopilotSettings()
    swing_sensor: SwingSensorSettings = SwingSensorSettings()
    down_camera: DownCameraSettings = DownCameraSettings()
