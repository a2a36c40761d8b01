"""Scenario sections for the simulated devices and light. Light to import."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..core.errors import InputError
from ..core.lens import Lens
from ..core.settings import Flag, Integer, NonNegative, Number, Positive, Section, Triple

Rate = Annotated[Positive, Field(le=1000)]
Delay = Annotated[NonNegative, Field(le=10)]
Pixels = Annotated[Integer, Field(ge=16, le=4096)]
WindSpeed = Annotated[NonNegative, Field(le=30)]
ErrorPercent = Annotated[Number, Field(ge=-10, le=10)]


class WorldSettings(Section):
    renderer: Literal["twinyard", "bullet"] = "twinyard"
    """`bullet` is PyBullet's TinyRenderer: slow, but an independent check."""
    light_level: Annotated[NonNegative, Field(le=100)] = 1.0
    """Brightness, as a multiple of the level at teaching."""
    light_azimuth_deg: Number = 140.0
    """The side that the main light comes from, anticlockwise from +x."""
    light_elevation_deg: Annotated[Number, Field(ge=-90, le=90)] = 35.0
    """Its height above the horizon."""


class Wind(Section):
    steady_m_s: WindSpeed = 0.0
    """The steady wind's speed."""
    toward_deg: Number = 0.0
    """Where the steady wind blows to, anticlockwise from +x."""
    gust_m_s: WindSpeed = 0.0
    """The strongest gust of each minute, on top of the steady wind and from any side."""


class DeviceSettings(Section):
    rate_hz: Rate = 40.0
    """Readings a second."""
    latency_s: Delay = 0.004
    """From a reading's capture to its delivery."""


class ArmSettings(DeviceSettings):
    command_lag_s: Delay = 0.1
    """From a streamed point to the motion that it asks for. The servos take at least 0.02 s."""
    encoder_step_rad: Annotated[Positive, Field(le=0.01)] = 1e-5
    """The resolution of the joint readings."""


class CameraSettings(DeviceSettings):
    rate_hz: Rate = 10.0
    """Frames a second."""
    latency_s: Delay = 0.06
    """From exposure to delivery."""
    calibration_file: Path | None = None
    """A ROS or OpenCV calibration, which sets the size and the lens. Keys beside it win."""
    width_px: Pixels = 640
    height_px: Pixels = 480
    model: Literal["pinhole", "fisheye"] = "pinhole"
    """OpenCV's radial-tangential model, or its fisheye model."""
    focal_scale: Annotated[Number, Field(ge=0.1, le=10)] = 1.0
    """The true focal length, as a multiple of the image's longer side."""
    aspect: Annotated[Number, Field(ge=0.5, le=2)] = 1.0
    """fy over fx."""
    center_offset_px: tuple[Number, Number] = (0.0, 0.0)
    """The principal point, from the middle of the image."""
    k1: Number = 0.0
    k2: Number = 0.0
    k3: Number = 0.0
    k4: Number = 0.0
    """Fisheye only."""
    p1: Number = 0.0
    """Pinhole only."""
    p2: Number = 0.0
    """Pinhole only."""
    mount_error_mm: Triple = (0.0, 0.0, 0.0)
    """Where the camera really is, from where the drawing says, in its own axes."""
    mount_error_deg: Triple = (0.0, 0.0, 0.0)
    """How it is really turned, as a rotation vector in its own axes."""
    exposure: Annotated[Positive, Field(le=1000)] = 1.0
    """Multiplies the light that the sensor collects."""
    blur_px: Annotated[NonNegative, Field(le=10)] = 0.6
    """The standard deviation of the lens's blur."""
    shot_noise: Annotated[NonNegative, Field(le=1)] = 0.01
    """The noise at white, as a share of white. It falls with the root of the signal."""
    read_noise: Annotated[NonNegative, Field(le=1)] = 0.0005
    """The noise in the dark, as a share of white."""
    shadows: Flag = True
    antialias: Flag = True

    @property
    def lens(self) -> Lens:
        focal = self.focal_scale * max(self.width_px, self.height_px)
        radial = (self.k1, self.k2, self.k3, self.k4)
        tangential = (self.k1, self.k2, self.p1, self.p2, self.k3)
        return Lens(
            width=self.width_px,
            height=self.height_px,
            fx=focal,
            fy=focal * self.aspect,
            cx=(self.width_px - 1) / 2 + self.center_offset_px[0],
            cy=(self.height_px - 1) / 2 + self.center_offset_px[1],
            distortion=radial if self.model == "fisheye" else tangential,
            model=self.model,
        )

    @model_validator(mode="after")
    def _is_a_real_lens(self) -> Self:
        foreign = (self.p1, self.p2) if self.model == "fisheye" else (self.k4,)
        if any(foreign):
            raise ValueError("p1 and p2 are for a pinhole lens, and k4 for a fisheye")
        try:
            _ = self.lens
        except InputError as error:
            raise ValueError(str(error)) from None
        return self
