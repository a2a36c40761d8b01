"""A scenario's light settings as the renderer's lighting."""

import math

from .render.scene import Lighting
from .settings import WorldSettings


def lighting_of(settings: WorldSettings) -> Lighting:
    azimuth = math.radians(settings.light_azimuth_deg)
    elevation = math.radians(settings.light_elevation_deg)
    level = math.cos(elevation)
    direction = (level * math.cos(azimuth), level * math.sin(azimuth), math.sin(elevation))
    return Lighting(
        direction=direction,
        sun=(0.6, 0.58, 0.53),
        ambient=(0.42, 0.45, 0.5),
        ground=(0.3, 0.29, 0.27),
        sky=(0.42, 0.56, 0.76),
    ).scaled(settings.light_level)
