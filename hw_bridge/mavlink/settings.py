"""The rig file's entries for an autopilot and its angle sensor. Light to import."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ...core.settings import Integer, NonNegative, Number
from ..settings import Calibration, DriverSettings, Rate

ADDRESS = re.compile(
    r"(?P<scheme>udpin|udpout|tcpout|serial)://"
    r"(?P<place>(?<=serial://)/dev/[\w./:+-]{1,200}|(?<!serial://)[A-Za-z0-9_.-]{1,253})"
    r":(?P<number>[1-9][0-9]{0,6})"
)

Id = Annotated[Integer, Field(ge=1, le=255)]
Height = Annotated[Number, Field(ge=-1000, le=1000)]


class LinkCalibration(Calibration):
    latency_s: Annotated[NonNegative, Field(le=2)] = 0.004
    """The shortest time from a measurement to its arrival here. Its timestamp gives the rest."""


class MavlinkSettings(DriverSettings):
    address: str
    """`udpin://HOST:PORT`, `udpout://HOST:PORT`, `tcpout://HOST:PORT` or `serial://DEVICE:BAUD`."""
    system_id: Id = 1
    """The aircraft's. Other systems on the link are ignored."""
    component_id: Id = 1
    """Of whatever sends this device's messages."""
    rate_hz: Rate = 60.0
    """The readings a second that are asked for, and that the controller gets."""
    buffer_s: Annotated[NonNegative, Field(le=0.08)] = 0.02
    """How far readings trail the newest that could have arrived: a period and the link's jitter."""
    garbage_bytes_per_s: Annotated[Integer, Field(ge=0, le=10000)] = 0
    """More corrupt bytes than this in a second stop the run."""
    calibration: LinkCalibration = LinkCalibration()

    @field_validator("address")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        parts = ADDRESS.fullmatch(address)
        if not parts or (parts["scheme"] != "serial" and int(parts["number"]) > 65535):
            raise ValueError(
                "must be udpin://HOST:PORT, udpout://HOST:PORT, tcpout://HOST:PORT "
                "or serial:///dev/NAME:BAUD"
            )
        return address

    def identity(self) -> Any:
        return [self.address.rpartition(":")[0].lower(), self.system_id, self.component_id]


class AutopilotCalibration(LinkCalibration):
    hover_thrust: Annotated[Number, Field(ge=0.1, le=0.85)] | None = None
    """The thrust command, of 0 to 1, that hovers with the load on. `--arm` needs it."""
    zero_thrust: Annotated[Number, Field(ge=-0.5, le=0.5)] = 0.0
    """The command at which the thrust curve reaches no force."""
    thrust_exponent: Annotated[Number, Field(ge=1, le=3)] = 1.0
    """Force grows as this power of the command's excess over `zero_thrust`."""
    home_height_m: Height | None = None
    """How far the aircraft's centre was above the mission's ground when the pilot armed it."""
    origin_height_m: Height | None = None
    """Instead, with motion capture: how far the estimator's origin is above that ground."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.home_height_m is None) == (self.origin_height_m is None):
            raise ValueError("needs one of home_height_m and origin_height_m, to place the ground")
        if self.hover_thrust is not None and self.hover_thrust < self.zero_thrust + 0.1:
            raise ValueError("hover_thrust must be at least 0.1 more than zero_thrust")
        return self

    def command_for(self, hover_thrusts: float) -> float:
        assert self.hover_thrust is not None
        share: float = max(hover_thrusts, 0.0) ** (1 / self.thrust_exponent)
        return min(max(self.zero_thrust + (self.hover_thrust - self.zero_thrust) * share, 0.0), 1.0)


class AutopilotSettings(MavlinkSettings):
    kind = "autopilot"
    driver_class = "twinyard.hw_bridge.mavlink.autopilot:MavlinkAutopilot"
    emulator_class = "twinyard.hw_bridge.mavlink.emulator:AutopilotEmulator"

    driver: Literal["mavlink"]
    firmware: Literal["px4", "ardupilot"]
    """Their thrust commands differ, so an autopilot that runs the other is refused."""
    after_run: Literal["hold", "land"] = "hold"
    """The mode that the aircraft is left in, however the run ends."""
    takeover_height_m: Annotated[Number, Field(ge=0.3, le=100)] = 1.5
    """`--arm` is refused below this. It should have the load off the ground."""
    calibration: AutopilotCalibration


class SwingCalibration(LinkCalibration):
    zero_deg: tuple[Number, Number] = (0.0, 0.0)
    """The x and y that the sensor sends while the cable lies along the body's down axis."""


class SwingSensorSettings(MavlinkSettings):
    kind = "swing_sensor"
    driver_class = "twinyard.hw_bridge.mavlink.swing_sensor:MavlinkSwingSensor"
    emulator_class = "twinyard.hw_bridge.mavlink.emulator:SwingSensorEmulator"

    driver: Literal["mavlink_swing"]
    calibration: SwingCalibration = SwingCalibration()
