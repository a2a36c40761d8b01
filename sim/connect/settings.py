"""The `world` and `devices` sections of a `connect` scenario. Light to import."""

from typing import Annotated

from pydantic import Field

from ...core.settings import Integer, Section
from ..placement import Placement
from ..settings import ArmSettings, CameraSettings, WorldSettings


class ConnectWorld(WorldSettings):
    part: Placement = Placement()
    scenery: Annotated[Integer, Field(ge=0)] = 0
    """Picks the textures of the floor, the screen and the part's panel. Teaching sees 0."""


class ConnectDevices(Section):
    arm: ArmSettings = ArmSettings()
    camera: CameraSettings = CameraSettings()
