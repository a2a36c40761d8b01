"""What every device's entry in a rig file has. Light to import."""

import pkgutil
import re
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from ..core.settings import Integer, NonNegative, Positive, Section
from .safety.limits import Limits

if TYPE_CHECKING:
    from .driver import Driver

Port = Annotated[Integer, Field(ge=1, le=65535)]
_HOST = r"[A-Za-z0-9_.:-]{1,253}"
Host = Annotated[str, Field(pattern=f"^{_HOST}$")]
Rate = Annotated[Positive, Field(le=1000)]


def is_host_and_port(text: str) -> bool:
    found = re.fullmatch(rf"{_HOST}:([1-9][0-9]{{0,4}})", text)
    return found is not None and int(found[1]) <= 65535


class Calibration(Section):
    latency_s: Annotated[NonNegative, Field(le=2)] = 0.004
    """From a reading's capture to its arrival here. It is taken off each reading's stamp."""


class DriverSettings(Section):
    """A subclass and its line in `rig_file.AnyDriver` are all that a new driver registers."""

    kind: ClassVar[str]  # Of the devices that it drives.
    driver_class: ClassVar[str]  # As `module:Class`; it takes these settings.
    emulator_class: ClassVar[str]  # It takes an `emulator.Station`. Left out if there is none.
    on_demand: ClassVar[bool] = False
    default_limits: ClassVar[Limits] = Limits()  # Where they differ from those of its kind.

    rate_hz: Rate = 40.0
    """The readings a second that the device should give."""
    calibration: Calibration = Calibration()
    limits: Limits = Limits()

    @property
    def joint_count(self) -> int:
        return 0

    def enforced_limits(self) -> Limits:
        """With every default filled in, so that a scenario can only tighten them."""
        hold_s, stop_s = self.limits.ages_s(self.rate_hz, self.calibration.latency_s)
        values = self.default_limits.for_kind(self.kind) | self.limits.model_dump(exclude_none=True)
        return self.limits.model_copy(
            update=values | {"hold_after_s": hold_s, "stop_after_s": stop_s}
        )

    def identity(self) -> Any:
        """What taught data depends on, as JSON values: which unit this is, and its geometry."""
        raise NotImplementedError

    def build(self) -> Driver:
        driver: Driver = pkgutil.resolve_name(self.driver_class)(self)
        return driver
