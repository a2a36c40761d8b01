"""The rig file's entries for cameras."""

from dataclasses import astuple, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, field_validator, model_validator

from ...core.errors import InputError
from ...core.lens import Lens
from ...core.lens_file import read_lens, resized
from ...core.settings import Flag, Integer, NonNegative, Number, Positive, Section
from ..settings import Calibration, DriverSettings, Rate

Pixels = Annotated[Integer, Field(ge=16, le=4096)]
SCHEMES = ("http", "https", "rtsp", "rtsps")


class StatedLens(Section):
    """A measured lens, in OpenCV's radial-tangential model."""

    focal_px: tuple[Positive, Positive]
    center_px: tuple[Number, Number]
    distortion: tuple[Number, Number, Number, Number, Number] = (0.0,) * 5
    """k1, k2, p1, p2, k3."""
    ideal_focal_px: Positive | None = None
    """Resample frames to a centred pinhole with this, whatever the controller assumes."""


class CameraCalibration(Calibration):
    latency_s: Annotated[NonNegative, Field(le=2)] = 0.06
    """From exposure to a frame's arrival here. It is taken off each frame's stamp."""
    file: Path | None = None
    """A ROS or OpenCV calibration of this camera, pinhole or fisheye."""
    lens: StatedLens | None = None
    """The same in numbers, instead."""


class CameraSettings(DriverSettings):
    """Frames from a measured lens are resampled to the one that the controller assumes."""

    kind = "camera"
    on_demand = True

    rate_hz: Rate = 10.0
    """The frames a second that the camera should give."""
    width_px: Pixels = 640
    """Of the frames that the camera gives."""
    height_px: Pixels = 480
    calibration: CameraCalibration = CameraCalibration()

    _measured: Lens | None = PrivateAttr(None)
    _assumed: Lens | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _read_calibration(self) -> Self:
        file, stated = self.calibration.file, self.calibration.lens
        if file and stated:
            raise ValueError("calibration takes a file or a lens, not both")
        try:
            if file:
                self._measured = resized(read_lens(file), self.width_px, self.height_px)
            elif stated:
                (fx, fy), (cx, cy) = stated.focal_px, stated.center_px
                blank = Lens.assumed(self.width_px, self.height_px)
                self._measured = replace(
                    blank, fx=fx, fy=fy, cx=cx, cy=cy, distortion=stated.distortion
                )
        except InputError as error:
            raise ValueError(f"calibration: {error}") from None
        return self

    @property
    def gives_depth(self) -> bool:
        return False

    @property
    def measured_lens(self) -> Lens | None:
        return self._measured

    def assuming(self, lens: Lens) -> Self:
        copy = self.model_copy()
        copy._assumed = lens
        return copy

    def ideal_lens(self, real: Lens) -> Lens:
        """If the controller assumes none, the real one, centred and without its distortion."""
        focal = self.calibration.lens and self.calibration.lens.ideal_focal_px
        if self._assumed is not None and not focal:
            return self._assumed
        focal = focal or (real.fx + real.fy) / 2
        return replace(Lens.assumed(real.width, real.height), fx=focal, fy=focal, model=real.model)

    def _optics(self) -> list[Any]:
        """Its part of the rig's identity: the numbers, wherever they are kept."""
        stated, measured = self.calibration.lens, self._measured
        lens = stated.model_dump() if stated else measured and astuple(measured)
        return [(self.width_px, self.height_px), lens]


class RealSenseSettings(CameraSettings):
    driver_class = "twinyard.hw_bridge.camera.realsense:RealSenseCamera"

    driver: Literal["realsense"]
    serial: Annotated[str, Field(pattern=r"^[0-9A-Za-z]{6,20}$")]
    """The camera's serial number, in quotes. There is no default."""
    rate_hz: Rate = 15.0
    """One that the camera offers: 6, 15, 30 or 60 on a D435."""
    depth_px: tuple[Pixels, Pixels] = (848, 480)
    """The size of the depth stream, before it is aligned to colour."""

    @property
    def gives_depth(self) -> bool:
        return True

    def identity(self) -> Any:
        return [self.driver, self.serial, *self._optics()]


class OpenCvCameraSettings(CameraSettings):
    driver_class = "twinyard.hw_bridge.camera.driver:OpenCvCamera"
    emulator_class = "twinyard.hw_bridge.camera.emulator:MjpegEmulator"

    driver: Literal["opencv"]
    source: Annotated[Integer, Field(ge=0, le=255)] | str
    """A device number, a path under /dev, or an http or rtsp URL. There is no default."""
    repeats_are_stale: Flag = True
    """A frame that equals the last is a frozen camera's, since a live sensor has noise."""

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
        url = urlsplit(str(self.source))
        return [self.driver, url.hostname, url.path, *self._optics()]
