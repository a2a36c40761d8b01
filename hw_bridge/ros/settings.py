"""The rig file's entries for devices behind a rosbridge server."""

from typing import Annotated, Any, Literal

from pydantic import Field

from ...core.settings import Flag, Number
from ..camera.settings import CameraSettings
from ..safety.limits import Limits
from ..settings import DriverSettings, Host, Port, Rate

Topic = Annotated[str, Field(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$", max_length=200)]


class RosSettings(DriverSettings):
    host: Host
    """Where rosbridge runs. There is no default."""
    port: Port = 9090
    """Its WebSocket's."""

    def identity(self) -> Any:
        return [self.host.lower()]


class RosBaseSettings(RosSettings):
    kind = "base"
    driver_class = "twinyard.hw_bridge.ros.drivers:RosBase"
    emulator_class = "twinyard.hw_bridge.ros.emulator:RosBaseEmulator"
    default_limits = Limits(speed_scale=0.25)

    driver: Literal["ros_base"]
    rate_hz: Rate = 50.0
    """The least rate at which odometry should come."""
    command_topic: Topic
    """Takes a `Twist`. Name an input of the multiplexer, so that the gamepad overrides it."""
    stamped: Flag = False
    """Send `TwistStamped`, as newer ROS 2 controllers want."""
    odometry_topic: Topic
    """Gives `nav_msgs/Odometry`."""
    estop_topic: Topic | None = None
    """Gives a `Bool` that is true while the e-stop is pressed, which ends the run."""


class RosImuSettings(RosSettings):
    kind = "imu"
    driver_class = "twinyard.hw_bridge.ros.drivers:RosImu"
    emulator_class = "twinyard.hw_bridge.ros.emulator:RosImuEmulator"

    driver: Literal["ros_imu"]
    topic: Topic
    """Gives `sensor_msgs/Imu`."""
    mount_rpy_deg: tuple[Number, Number, Number] = (0.0, 0.0, 0.0)
    """The sensor's roll, pitch and yaw on the base, as in its URDF joint."""


class RosMagnetSettings(RosSettings):
    kind = "magnet"
    driver_class = "twinyard.hw_bridge.ros.drivers:RosMagnet"
    emulator_class = "twinyard.hw_bridge.ros.emulator:RosMagnetEmulator"

    driver: Literal["ros_magnet"]
    rate_hz: Rate = 10.0
    """The least rate of `state_topic`, and the rate at which a command is repeated."""
    command_topic: Topic
    """Takes a `Bool`: true is on."""
    state_topic: Topic | None
    """Gives that `Bool` back. With `null`, you vouch that the magnet is off when a run starts."""


class RosCameraSettings(CameraSettings, RosSettings):
    driver_class = "twinyard.hw_bridge.ros.camera:RosCamera"
    emulator_class = "twinyard.hw_bridge.ros.emulator:RosCameraEmulator"

    driver: Literal["ros_camera"]
    color_topic: Topic
    """Gives an `Image` or, if its name ends in `/compressed`, a `CompressedImage`."""
    depth_topic: Topic | None = None
    """Depth aligned to colour: an `Image`, or a PNG if its name ends in `/compressedDepth`."""
    info_topic: Topic | None = None
    """Gives the colour camera's `CameraInfo`, which serves where `calibration` has no lens."""

    @property
    def gives_depth(self) -> bool:
        return self.depth_topic is not None

    def identity(self) -> Any:
        return [self.host.lower(), self.color_topic, *self._optics()]
