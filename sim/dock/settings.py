"""The `world` and `devices` sections of a docking scenario. Light to import."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from ...assets.dock import datasheet
from ...core.lens import Lens
from ...core.settings import Flag, Fraction, Integer, NonNegative, Number, Positive, Section
from ..settings import CameraSettings, Delay, DeviceSettings, ErrorPercent, Rate, WorldSettings


class Start(Section):
    distance_m: Annotated[Positive, Field(le=8)] = 1.5
    """From the tips of the dock's pins to the middle of the robot's axle."""
    bearing_deg: Annotated[Number, Field(ge=-80, le=80)] = 30.0
    """From the dock's axis. Positive is to the left, as one faces the dock."""
    heading_deg: Number = 0.0
    """0 faces the wall, and positive is anticlockwise."""
    clearance_m: Annotated[Number, Field(ge=0.1, le=2)] = 0.5
    """A start that is nearer than this to the dock or the wall moves out along its bearing."""


class DockWorld(WorldSettings):
    light_elevation_deg: Annotated[Number, Field(ge=0, le=90)] = 60.0
    """The main light's height above the horizon."""
    start: Start = Start()
    neck_tilt_deg: Annotated[Number, Field(ge=-45, le=45)] = 0.0
    """Where the neck was left. Positive raises the face, and turns the camera ahead."""
    wheel_error_pct: tuple[ErrorPercent, ErrorPercent] = (0.0, 0.0)
    """How much larger the left and the right wheel are than odometry assumes."""
    floor_friction: Annotated[Number, Field(ge=0.05, le=2)] = 0.8
    """Between the tyres and the floor."""
    mast_hz: Annotated[Number, Field(ge=0.8, le=3)] = 1.8
    """The frequency at which the mast sways."""
    dock_powered: Flag = True
    """False for a dock that is unplugged."""
    charge: Fraction = 0.3
    """The battery's, at the start."""
    clutter: Annotated[Integer, Field(ge=0, le=40)] = 0
    """How many things stand beside the way, and how many lie anywhere on the floor."""
    other_robots: Annotated[Integer, Field(ge=0, le=5)] = 0
    """How many other Ohmnis are parked beside the way."""
    scenery: Annotated[Integer, Field(ge=0)] = 0
    """Picks the floor and the wall, and the clutter and its places."""


class BaseSettings(DeviceSettings):
    rate_hz: Rate = 20.0
    """Odometry readings a second."""
    latency_s: Delay = 0.02
    """From a reading's capture to its delivery."""
    motor_lag_s: Annotated[NonNegative, Field(le=1)] = 0.06
    """The time constant with which a wheel takes up a new speed."""


class BatterySettings(DeviceSettings):
    rate_hz: Rate = 10.0
    """Readings a second."""
    latency_s: Delay = 0.04
    """From a reading's capture to its delivery."""


class FisheyeSettings(CameraSettings):
    rate_hz: Rate = 5.0
    """Frames a second."""
    latency_s: Delay = 0.08
    """From exposure to delivery."""
    model: Literal["fisheye"] = "fisheye"
    """OpenCV's fisheye model."""
    field_deg: Annotated[Number, Field(ge=60, le=200)] = datasheet.FIELD_DEG
    """The lens that is fitted: the angle that it sees across the image's width."""
    focal_scale: Annotated[Number, Field(ge=0.8, le=1.25)] = 1.0
    """This unit's focal length, as a multiple of what `field_deg` gives."""

    @property
    def lens(self) -> Lens:
        focal = self.focal_scale * datasheet.focal_px(self.field_deg, self.width_px, self.k1)
        return replace(super().lens, fx=focal, fy=focal * self.aspect)


class DockDevices(Section):
    base: BaseSettings = BaseSettings()
    battery: BatterySettings = BatterySettings()
    down_camera: FisheyeSettings = FisheyeSettings()
