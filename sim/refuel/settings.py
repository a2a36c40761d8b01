"""The `world` and `devices` sections of a refuelling scenario. Light to import."""

from typing import Annotated

from pydantic import Field, FilePath

from ...core.settings import Integer, Number, Section
from ..placement import Placement
from ..settings import ArmSettings, CameraSettings, DeviceSettings, WorldSettings


class NozzlePlacement(Placement):
    roll_deg: Annotated[Number, Field(ge=-45, le=45)] = 0.0
    """About its z axis."""


class RefuelWorld(WorldSettings):
    nozzle: NozzlePlacement = NozzlePlacement()
    adapter: Placement = Placement()
    nozzle_mass_kg: Annotated[Number, Field(ge=0.5, le=20)] = 5.0
    """The nozzle's mass, without its hose."""
    hose_kg_per_m: Annotated[Number, Field(ge=0, le=10)] = 1.8
    """The hose's mass, full of fuel. The length that hangs pulls on the nozzle."""
    wing_settles_mm_s: Annotated[Number, Field(ge=-20, le=20)] = 0.0
    """How fast the wing sinks, as it does while an aircraft is loaded."""
    scenery: Annotated[Integer, Field(ge=0)] = 0
    """Picks the textures of the floor, screen and wing, and the clutter. Teaching sees 0."""
    backdrop_image: FilePath | None = None
    """Your own picture, in place of the textures on the screen and wing."""


class RefuelDevices(Section):
    arm: ArmSettings = ArmSettings()
    gripper: DeviceSettings = DeviceSettings()
    forward_camera: CameraSettings = CameraSettings()
    up_camera: CameraSettings = CameraSettings()
