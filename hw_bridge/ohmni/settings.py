"""The rig file's entries for an Ohmni's base and battery."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from ...core.settings import Number
from ..safety.limits import Limits
from ..settings import Calibration, DriverSettings, is_host_and_port

COUNTS = 16384  # In a turn of a wheel's motor.
GEARING = 30 / 11


class ShellSettings(DriverSettings):
    address: str
    """`unix:///PATH` on the robot, or `tcp://HOST:PORT`, which can be read but never armed."""

    @field_validator("address")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        scheme, _, place = address.partition("://")
        is_path = place.startswith("/") and place.isprintable() and len(place.encode()) < 104
        if not {"unix": is_path, "tcp": is_host_and_port(place)}.get(scheme):
            raise ValueError("must be unix:///PATH, of at most 103 bytes, or tcp://HOST:PORT")
        return address

    def identity(self) -> Any:
        return [self.address.partition("://")[0]]


class WheelCalibration(Calibration):
    wheel_diameter_m: Annotated[Number, Field(ge=0.1, le=0.2)] = 0.1505
    """It scales the odometry."""
    track_m: Annotated[Number, Field(ge=0.2, le=0.5)] = 0.332
    """Between the wheels."""
    speed_at_250_m_s: Annotated[Number, Field(ge=0.05, le=1)] = 0.18
    """How fast `manual_move 250 -250` drives. Other speeds are taken to be in proportion."""

    @property
    def counts_per_m(self) -> float:
        return COUNTS * GEARING / (math.pi * self.wheel_diameter_m)

    @property
    def goals_per_m_s(self) -> float:
        return 250 / self.speed_at_250_m_s


class OhmniBaseSettings(ShellSettings):
    kind = "base"
    driver_class = "twinyard.hw_bridge.ohmni.drivers:OhmniBase"
    emulator_class = "twinyard.hw_bridge.ohmni.emulator:OhmniBaseEmulator"
    default_limits = Limits(speed_scale=0.25, speed_m_s=0.6, sideways_m_s=0, turn_deg_s=120)

    driver: Literal["ohmni"]
    rate_hz: Annotated[Number, Field(ge=10, le=50)] = 20.0
    """How often the encoders are polled."""
    calibration: WheelCalibration = WheelCalibration()


class OhmniBatterySettings(ShellSettings):
    kind = "battery"
    driver_class = "twinyard.hw_bridge.ohmni.drivers:OhmniBattery"
    emulator_class = "twinyard.hw_bridge.ohmni.emulator:OhmniBatteryEmulator"

    driver: Literal["ohmni_battery"]
    rate_hz: Annotated[Number, Field(ge=0.5, le=20)] = 5.0
    """How often the charge and the dock's contact are polled."""
