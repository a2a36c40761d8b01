"""The `world` and `devices` sections of a wall-building scenario. Light to import."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from ...assets.bricks.brick import COLORS, Color
from ...assets.bricks.datasheet import FOCAL_PX, FRONT_LENS
from ...assets.bricks.start import Start
from ...core.settings import Flag, Fraction, Integer, NonNegative, Number, Positive, Section
from ..depth_settings import DepthCameraSettings
from ..imu_settings import ImuSettings
from ..settings import ArmSettings, Delay, DeviceSettings, ErrorPercent, Pixels, Rate, WorldSettings

Count = Annotated[Integer, Field(ge=0, le=100)]
Drag = Annotated[Number, Field(ge=-1, le=1)]


class Piles(Section):
    """One row of stacks, colour by colour."""

    distance_m: Annotated[Number, Field(ge=3, le=10)] = 3.0
    """The clear ground between the wall and the row."""
    bearing_deg: Number = -90.0
    """From the wall's middle to the row's, anticlockwise from the wall's direction."""
    heading_deg: Number = 0.0
    """The direction in which the row runs."""
    tilt_deg: Annotated[NonNegative, Field(le=10)] = 0.0
    """Each stack leans by a draw of up to this, to any side."""
    red: Count | None = None
    """How many there are. Left out, those of the pattern and `spare` more."""
    green: Count | None = None
    """Likewise."""
    blue: Count | None = None
    """Likewise."""
    spare: Count = 1
    """Of each colour that the pattern uses."""

    def stock(self, needed: Mapping[Color, int]) -> dict[Color, int]:
        given = {color: getattr(self, color) for color in COLORS}
        usual = {color: count + self.spare for color, count in needed.items() if count}
        return {c: usual.get(c, 0) if count is None else count for c, count in given.items()}


class PileShift(Section):
    """Somebody drags the whole row, while the robot is away from it."""

    after_bricks: Count = 2
    """Once this many have been picked up."""
    by_m: tuple[Drag, Drag] = (0.5, 0.0)
    """Along the row, and across it."""


class Drop(Section):
    """The magnet's supply fails for a moment, once."""

    brick: Annotated[Integer, Field(ge=1, le=100)] = 2
    """Which pick-up it follows."""
    after_m: Annotated[NonNegative, Field(le=20)] = 1.5
    """How far the brick has been carried by then."""


class BricksWorld(WorldSettings):
    scenery: Annotated[Integer, Field(ge=0)] = 0
    """Chooses the floor, the walls, the light's colour, the obstacles and each stack's lean."""
    outdoors: Flag | None = None
    """Left out, the site is outdoors if `scenery` is odd."""
    blank_share: Fraction = 0.33
    """How much of the site's walls is plain paint."""
    floor_friction: Annotated[Number, Field(ge=0.1, le=1.5)] = 0.7
    """Between the floor and a wheel's rollers."""
    start: Start = Start()
    """Where the robot really starts."""
    piles: Piles = Piles()
    obstacles: Annotated[Integer, Field(ge=0, le=10)] = 2
    """Loose drums, crates and cones, if there is room for so many."""
    walker_m_s: Annotated[NonNegative, Field(le=1.5)] = 0.0
    """Above 0, a person paces across the way to the piles, and turns back short of the robot."""
    pile_shift: PileShift | None = None
    """The row is dragged `by_m` (along, across) once `after_bricks` have been picked up."""
    drop: Drop | None = None
    """The magnet fails for 0.3 s when pick-up number `brick` has been carried `after_m`."""


class BaseSettings(DeviceSettings):
    rate_hz: Rate = 25.0
    """Odometry readings a second."""
    radius_error_pct: tuple[ErrorPercent, ErrorPercent, ErrorPercent, ErrorPercent] = (
        0.0,
        0.0,
        0.0,
        0.0,
    )
    """How much larger each wheel is than odometry assumes: front left and right, then rear."""
    wheel_torque_nm: Annotated[Positive, Field(le=200)] = 20.0
    """The most that a motor gives."""
    roller_resistance: Annotated[NonNegative, Field(le=0.3)] = 0.04
    """The force that it takes to spin a roller, as a share of its load."""


class ForceArmSettings(ArmSettings):
    rate_hz: Rate = 62.5
    """Readings a second."""
    command_lag_s: Delay = 0.06
    """From a streamed point to the motion that it asks for. The servos take at least 0.02 s."""
    force_noise_n: NonNegative = 2.0
    """Of each reading of the force, which is estimated from motor currents."""
    force_error_n: NonNegative = 15.0
    """The size of an error that changes with the posture."""
    friction_error_n: NonNegative = 4.0
    """The size of one that changes with the direction in which each joint moves."""


class MagnetSettings(DeviceSettings):
    rate_hz: Rate = 25.0
    """Readings a second."""
    holding_force_n: Annotated[NonNegative, Field(le=1000)] = 70.0
    """With all seven magnets on the thin plate."""


class FrontCameraSettings(DepthCameraSettings):
    width_px: Pixels = FRONT_LENS.width
    focal_scale: Annotated[Number, Field(ge=0.1, le=10)] = FOCAL_PX / FRONT_LENS.width
    """The true focal length, as a multiple of the image's longer side."""


class BricksDevices(Section):
    base: BaseSettings = BaseSettings()
    imu: ImuSettings = ImuSettings()
    arm: ForceArmSettings = ForceArmSettings()
    magnet: MagnetSettings = MagnetSettings()
    wrist_camera: DepthCameraSettings = DepthCameraSettings()
    front_camera: FrontCameraSettings = FrontCameraSettings()
