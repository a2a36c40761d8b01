"""The `world` and `devices` sections of a refuelling scenario. Light to import."""

from typing import Annotated

from pydantic import Field, FilePath

from ...core.settings import Integer, Number, Section
from ..settings import ArmSettings, CameraSettings, DeviceSettings, WorldSettings

Offset = Annotated[Number, Field(ge=-300, le=300)]
Tilt = Annotated[Number, Field(ge=-30, le=30)]


class Placement(Section):
    """A part's mating frame, from where it was at teaching. Its z axis is the line of approach."""

    sideways_mm: tuple[Offset, Offset] = (0.0, 0.0)
    """Along its x and y axes."""
    along_mm: Offset = 0.0
    """Along its z axis, away from the robot."""
    tilt_deg: tuple[Tilt, Tilt] = (0.0, 0.0)
    """About its x and y axes."""
    roll_deg: Number = 0.0
    """About its z axis."""
    hidden_share: Annotated[Number, Field(ge=0, le=1)] = 0.0
    """The share of its face that a strip of tape covers."""
    hidden_side_deg: Number = 0.0
    """The side that the tape is on."""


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
