"""The rig file's entries for an AR.Drone 2.0 and its front camera."""

from typing import Annotated, Any, Literal

from pydantic import Field

from ...core.settings import Fraction, NonNegative
from ..camera.settings import CameraCalibration, CameraSettings, Pixels
from ..safety.limits import Limits
from ..settings import Calibration, DriverSettings, Host, Port, Rate


class NavdataCalibration(Calibration):
    latency_s: Annotated[NonNegative, Field(le=2)] = 0.02
    """From a measurement to its arrival here."""


class VideoCalibration(CameraCalibration):
    latency_s: Annotated[NonNegative, Field(le=2)] = 0.095
    """The shortest time from exposure to arrival. A frame's own timestamp gives the rest."""


class DroneSettings(DriverSettings):
    kind = "drone"
    driver_class = "twinyard.hw_bridge.ardrone.drone:ArDrone"
    emulator_class = "twinyard.hw_bridge.ardrone.emulator:DroneEmulator"
    default_limits = Limits(ceiling_m=2.0)  # With the guard's margin, still under most ceilings.

    driver: Literal["ardrone"]
    host: Host
    """The drone's address. There is no default."""
    command_port: Port = 5556
    """For AT commands."""
    navdata_port: Port = 5554
    """For navdata."""
    rate_hz: Rate = 15.0
    """Up to 15 asks for the short navdata; more asks for the full kind, at 200 Hz."""
    least_charge: Fraction = 0.25
    """`--arm` is refused below this."""
    calibration: NavdataCalibration = NavdataCalibration()

    def identity(self) -> Any:
        return [self.driver, self.host.lower()]


class DroneCameraSettings(CameraSettings):
    driver_class = "twinyard.hw_bridge.ardrone.video:ArDroneCamera"
    emulator_class = "twinyard.hw_bridge.ardrone.video_emulator:VideoEmulator"

    driver: Literal["ardrone_camera"]
    host: Host
    """The drone's address. There is no default."""
    video_port: Port = 5555
    """For PaVE video."""
    rate_hz: Rate = 15.0
    """The least frames a second that should come."""
    width_px: Pixels = 640
    """Frames are scaled to this size, which must have the stream's shape."""
    height_px: Pixels = 360
    """The same for their height."""
    calibration: VideoCalibration = VideoCalibration()

    def identity(self) -> Any:
        return [self.driver, self.host.lower(), *self._optics()]
