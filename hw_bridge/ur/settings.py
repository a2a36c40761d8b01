"""The rig file's entries for a Universal Robots arm, and a magnet on one of its outputs."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ...core.settings import Integer, Number
from ..safety.limits import Limits
from ..settings import Calibration, DriverSettings, Host

FIRST_BITS = {"standard": 0, "configurable": 8, "tool": 16}  # In `actual_digital_output_bits`.
RtdeRate = Annotated[Number, Field(ge=10, le=125)]


class UrSettings(DriverSettings):
    host: Host
    """The controller's address. There is no default, and ur-rtde fixes the ports."""


class UrCalibration(Calibration):
    joint_offsets_deg: Annotated[tuple[Number, ...], Field(min_length=6, max_length=6)] = (0.0,) * 6
    """Added to the controller's angles to give the true ones."""


class UrArmSettings(UrSettings):
    kind = "arm"
    driver_class = "twinyard.hw_bridge.ur.drivers:UrArm"
    emulator_class = "twinyard.hw_bridge.ur.emulator:UrArmEmulator"
    default_limits = Limits(speed_scale=0.1)

    driver: Literal["ur_rtde"]
    rate_hz: RtdeRate = 125.0
    """The readings a second that are asked for."""
    buffer_s: Annotated[Number, Field(ge=0.08, le=0.4)] = 0.12
    """How far the arm's target trails the newest command: a period, and a late one's 60 ms."""
    watchdog_s: Annotated[Number, Field(ge=0.05, le=1)] = 0.2
    """The controller stops the arm by itself if it hears nothing for this long."""
    lookahead_s: Annotated[Number, Field(ge=0.03, le=0.2)] = 0.03
    """Of `servoj`. More is smoother, and later."""
    gain: Annotated[Number, Field(ge=100, le=2000)] = 1000.0
    """Of `servoj`."""
    calibration: UrCalibration = UrCalibration()

    @property
    def joint_count(self) -> int:
        return 6

    def identity(self) -> Any:
        return [self.driver, self.host.lower(), self.calibration.joint_offsets_deg]


class UrOutputSettings(UrSettings):
    kind = "magnet"
    driver_class = "twinyard.hw_bridge.ur.drivers:UrOutputMagnet"
    emulator_class = "twinyard.hw_bridge.ur.emulator:UrOutputEmulator"

    driver: Literal["ur_output"]
    rate_hz: RtdeRate = 25.0
    """How often the output is read back."""
    bank: Literal["standard", "configurable", "tool"] = "standard"
    """Which group of digital outputs it is wired to."""
    output: Annotated[Integer, Field(ge=0, le=7)]
    """The one that powers the magnet while it is high. There is no default."""

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if self.bank == "tool" and self.output > 1:
            raise ValueError("output: the tool has only the outputs 0 and 1")
        return self

    def identity(self) -> Any:
        return [self.driver, self.host.lower()]
