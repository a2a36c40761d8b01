"""The rig file, which maps each device of a task to a driver, an address and its limits."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field

from ..core.errors import InputError
from ..core.settings import Number, Section
from ..core.typed_file import read_typed, refusal
from ..core.yaml_file import Key, read_yaml
from .ardrone.settings import DroneCameraSettings, DroneSettings
from .camera.settings import OpenCvCameraSettings, RealSenseSettings
from .mavlink.settings import AutopilotSettings, SwingSensorSettings
from .motoros.settings import MotoRosArmSettings, MotoRosGripperSettings
from .ohmni.settings import OhmniBaseSettings, OhmniBatterySettings
from .ros.settings import RosBaseSettings, RosCameraSettings, RosImuSettings, RosMagnetSettings
from .safety.guard import idle_limits
from .safety.over_ssh import GuardHost
from .settings import DriverSettings
from .ur.settings import UrArmSettings, UrOutputSettings

VERSION = 1
EXAMPLES = Path(__file__).parent / "example_rigs"  # One for each task, by its name.

# Every driver. The first of each kind is the one that is emulated, unless a task names another.
AnyDriver = (
    MotoRosArmSettings
    | MotoRosGripperSettings
    | OpenCvCameraSettings
    | AutopilotSettings
    | SwingSensorSettings
    | UrArmSettings
    | UrOutputSettings
    | RosBaseSettings
    | RosImuSettings
    | RosMagnetSettings
    | RosCameraSettings
    | RealSenseSettings
    | OhmniBaseSettings
    | OhmniBatterySettings
    | DroneSettings
    | DroneCameraSettings
)

DRIVERS: dict[str, type[DriverSettings]] = {
    get_args(settings.model_fields["driver"].annotation)[0]: settings
    for settings in get_args(AnyDriver)
}


class RigFile(Section):
    version: Literal[1]
    """The version of the file format."""
    name: Annotated[str, Field(min_length=1, max_length=200)]
    """Change it when the cell is rebuilt, and what was taught before can no longer be armed."""
    taught: Path | None = None
    """The folder of what was taught on this rig. A scenario's `taught.folder` comes first."""
    runner_timeout_s: Annotated[Number, Field(ge=0.1, le=5)] = 0.5
    """The guard brakes as soon as a command is late, and stops for good after this long."""
    guard: GuardHost | None = None
    """Run the guard and the drivers on the robot, over SSH. Addresses are then as it sees them."""
    devices: Annotated[
        dict[str, Annotated[AnyDriver, Field(discriminator="driver")]],
        Field(min_length=1, max_length=64),
    ]
    """By the task's names for them. Any that the task does not have are left alone."""

    @property
    def identity(self) -> str:
        """The name, and a digest of the devices' hosts and geometry, but not ports or limits."""
        parts = {name: device.identity() for name, device in self.devices.items()}
        digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
        return f"{self.name} ({digest[:12]})"


def load_rig(path: Path, kinds: Mapping[str, str] | None = None) -> RigFile:
    """Given a task's devices and their kinds, the rig must have each, and keeps only those."""
    rig = read_typed(path, RigFile, version=VERSION)
    kinds = kinds or {name: device.kind for name, device in rig.devices.items()}
    problems: dict[Key, str] = {
        ("devices", name, "limits", key): cause
        for name, device in rig.devices.items()
        for key, cause in idle_limits(device.kind, device.limits).items()
    }
    for name, kind in kinds.items():
        if name not in rig.devices:
            problems["devices", name] = f"is required; the task's devices are {', '.join(kinds)}"
        elif (device := rig.devices[name]).kind != kind:
            problems["devices", name, "driver"] = f"is for the kind {device.kind}, not {kind}"
    if problems:
        raise refusal(read_yaml(path), problems)
    return rig.model_copy(update={"devices": {name: rig.devices[name] for name in kinds}})


def emulated_driver(kind: str, named: str | None) -> type[DriverSettings]:
    for name, settings in DRIVERS.items():
        if settings.kind == kind and named in (None, name) and hasattr(settings, "emulator_class"):
            return settings
    raise InputError(f"there is no emulated driver {named or ''} for a device of the kind {kind}")
