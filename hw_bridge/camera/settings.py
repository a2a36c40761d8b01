"""The rig file's entry for a camera that OpenCV opens."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from ...core.settings import Flag, Integer, NonNegative, Number, Positive, Section
from ..settings import Calibration, DriverSettings, Rate

Pixels = Annotated[Integer, Field(ge=16, le=4096)]
SCHEMES = ("http", "https", "rtsp", "rtsps")


class Lens(Section):
    """A measured lens, in OpenCV's radial-tangential model."""

    focal_px: tuple[Positive, Positive]
    center_px: tuple[Number, Number]
    distortion: tuple[Number, Number, Number, Number, Number] = (0.0,) * 5
    """k1, k2, p1, p2, k3."""
    ideal_focal_px: Positive | None = None
    """Of the centred pinhole camera that frames are resampled to. Default: the mean of both."""


class CameraCalibration(Calibration):
    latency_s: Annotated[NonNegative, Field(le=2)] = 0.06
    """From exposure to a frame's arrival here. It is taken off each frame's stamp."""
    lens: Lens | None = None
    """If given, frames are undistorted."""


class OpenCvCameraSettings(DriverSettings):
    kind = "camera"
    driver_class = "twinyard.hw_bridge.camera.driver:OpenCvCamera"
    emulator_class = "twinyard.hw_bridge.camera.emulator:MjpegEmulator"
    on_demand = True

    driver: Literal["opencv"]
    source: Annotated[Integer, Field(ge=0, le=255)] | str
    """A device number, a path under /dev, or an http or rtsp URL. There is no default."""
    rate_hz: Rate = 10.0
    """The frames a second that the camera should give."""
    width_px: Pixels = 640
    height_px: Pixels = 480
    repeats_are_stale: Flag = True
    """A frame that equals the last is a frozen camera's, since a live sensor has noise."""
    calibration: CameraCalibration = CameraCalibration()

    @field_validator("source")
    @classmethod
    def _is_live(cls, source: int | str) -> int | str:
        """A video file would pass for a camera, and steer the robot by old pictures."""
        if isinstance(source, str) and not source.startswith("/dev/"):
            url = urlsplit(source)
            if url.scheme not in SCHEMES or not url.hostname:
                raise ValueError(
                    "must be a device number, a path under /dev, or an http or rtsp URL"
                )
        return source

    @property
    def is_url(self) -> bool:
        return "://" in str(self.source)

    @property
    def shown_source(self) -> str:
        """Without the password or token that a URL may hold."""
        url = urlsplit(str(self.source))
        return url._replace(netloc=url.netloc.rpartition("@")[2], query="").geturl()

    def identity(self) -> Any:
        url, lens = urlsplit(str(self.source)), self.calibration.lens
        size = self.width_px, self.height_px
        return [self.driver, url.hostname, url.path, size, lens and lens.model_dump()]
