"""The rig file's entries for an arm and a gripper on a MotoROS controller."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ...core.settings import Integer, Number
from ..safety.limits import Limits
from ..settings import Calibration, DriverSettings, Host, Port, Rate

Signal = Annotated[Integer, Field(ge=1, le=4096)]
RESERVED_OUTPUTS = range(889, 905)
MOTION_PORT = 50240


def _is_not_for_motion(port: int) -> int:
    """Runs that are not armed open these ports, and a client on that one can set an arm off."""
    if port == MOTION_PORT:
        raise ValueError(f"{port} is MotoROS's motion port")
    return port


QuietPort = Annotated[Port, AfterValidator(_is_not_for_motion)]


class MotoRosSettings(DriverSettings):
    host: Host
    """The controller's address. There is no default."""
    byte_order: Literal["little", "big"] = "little"
    """`little` for a YRC1000 or DX200, `big` for an FS100."""


class ArmCalibration(Calibration):
    joint_offsets_deg: Annotated[tuple[Number, ...], Field(max_length=10)] = (0.0,) * 6
    """Added to the controller's angles to give the true ones. One for each joint of the arm."""


class MotoRosArmSettings(MotoRosSettings):
    kind = "arm"
    driver_class = "twinyard.hw_bridge.motoros.arm:MotoRosArm"
    emulator_class = "twinyard.hw_bridge.motoros.emulator:ArmEmulator"
    default_limits = Limits(speed_scale=0.1)

    driver: Literal["motoros"]
    motion_port: Port = MOTION_PORT
    state_port: QuietPort = 50241
    buffer_s: Annotated[Number, Field(ge=0.08, le=0.4)] = 0.1
    """The motion kept queued in the controller, on top of the link's measured round trip."""
    calibration: ArmCalibration = ArmCalibration()

    @model_validator(mode="after")
    def _ports_differ(self) -> Self:
        if self.state_port == self.motion_port:
            raise ValueError("state_port and motion_port must differ")
        return self

    @property
    def joint_count(self) -> int:
        return len(self.calibration.joint_offsets_deg)

    def identity(self) -> Any:
        return [self.driver, self.host.lower(), self.calibration.joint_offsets_deg]


class MotoRosGripperSettings(MotoRosSettings):
    kind = "gripper"
    driver_class = "twinyard.hw_bridge.motoros.gripper:MotoRosGripper"
    emulator_class = "twinyard.hw_bridge.motoros.io_emulator:GripperEmulator"

    driver: Literal["motoros_gripper"]
    io_port: QuietPort = 50242
    rate_hz: Rate = 25.0
    """How often the inputs are polled."""
    close_output: Signal
    """The number of the general output that closes the jaws while it is on."""
    gripped_input: Signal
    """The general input that is on while the jaws hold a part."""
    overload_input: Signal
    """The general input that is on while the compliant wrist is pushed past its switch."""

    @model_validator(mode="after")
    def _signals_are_free(self) -> Self:
        if self.close_output in RESERVED_OUTPUTS:
            raise ValueError("close_output: outputs 889 to 904 belong to MotoROS")
        if self.gripped_input == self.overload_input:
            raise ValueError("gripped_input and overload_input must differ")
        return self

    def identity(self) -> Any:
        return [self.driver, self.host.lower()]
