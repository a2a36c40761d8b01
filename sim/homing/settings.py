"""The `world` and `devices` sections of a homing scenario. Light to import."""

from typing import Annotated, Self

from pydantic import Field, FilePath, model_validator

from ...assets.homing import datasheet
from ...core.settings import Flag, Fraction, Integer, NonNegative, Number, Positive, Section
from ...core.taught_map import Name
from ..settings import CameraSettings, Delay, DeviceSettings, Pixels, Rate, Wind, WorldSettings

Metres = Annotated[Number, Field(ge=-100, le=100)]
Spot = tuple[Metres, Metres]
Factor = Annotated[Number, Field(ge=0.2, le=5)]
GENERATED_NAMES = (
    *("alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india"),
    *("juliett", "kilo", "lima", "mike", "november", "oscar", "papa", "quebec", "romeo"),
    *("sierra", "tango", "uniform", "victor", "whiskey", "xray", "yankee", "zulu"),
)


class Room(Section):
    min_m: Spot
    """The corner with the least x and y. Rooms that touch share a wall."""
    max_m: Spot
    """The opposite corner."""

    @model_validator(mode="after")
    def _has_room_to_fly(self) -> Self:
        if min(self.max_m[0] - self.min_m[0], self.max_m[1] - self.min_m[1]) < 1.5:
            raise ValueError("max_m must be at least 1.5 m past min_m, in x and in y")
        return self


class Door(Section):
    at_m: Spot
    """Its middle, on a wall that two rooms share."""
    width_m: Annotated[Number, Field(ge=0.7, le=5)] = 1.1
    """Of the opening."""
    shut: Flag = False
    """During the run. Every door is open during teaching."""


class Picture(Section):
    at_m: Spot
    """Its middle, on a wall or just inside the room that it faces."""
    height_m: Annotated[Number, Field(ge=0.6, le=1.7)] = 1.3
    """Of its middle, above the floor."""
    size_m: tuple[
        Annotated[Number, Field(ge=0.3, le=3)], Annotated[Number, Field(ge=0.3, le=1.2)]
    ] = (0.9, 0.6)
    """The width and height that it is fitted into."""
    shuffle_of: Name | None = None
    """Makes it another landmark's picture with the tiles shuffled, so with the same histogram."""


class Building(Section):
    rooms: Annotated[dict[Name, Room], Field(min_length=1, max_length=100)]
    """By name."""
    doors: Annotated[tuple[Door, ...], Field(max_length=200)] = ()
    """Between them."""
    landmarks: Annotated[dict[Name, Picture], Field(min_length=1, max_length=200)]
    """By name. Hang one where it is seen straight through each door, from both sides."""

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        from .floor_plan import FloorPlan

        FloorPlan(self)
        return self


class Generator(Section):
    """Rooms in a grid, with a landmark facing each side of each door. `alpha` has a twin."""

    columns: Annotated[Integer, Field(ge=2, le=5)] = 3
    """Rooms along x."""
    rows: Annotated[Integer, Field(ge=1, le=2)] = 2
    """Rooms along y."""
    loops: Annotated[Integer, Field(ge=0, le=4)] = 1
    """Doors beyond the fewest that join all rooms."""


class Start(Section):
    at_m: Spot | None = None
    """Where the drone stands on the floor. Left out, the two keys below choose."""
    edges_from_goal: Annotated[Integer, Field(ge=0, le=100)] = 4
    """The nearest room whose landmarks are all this far from the goal, or else the farthest."""
    spot: tuple[Fraction, Fraction] = (0.5, 0.5)
    """Where in that room, along x and y, keeping 1.3 m from its walls."""
    heading_deg: Number = 0.0
    """Anticlockwise from +x."""


class HomingWorld(WorldSettings):
    light_elevation_deg: Annotated[Number, Field(ge=0, le=90)] = 72.0
    """The height of the main light, which shines through the ceiling."""
    building: Building | None = None
    """Your own rooms, doors and landmarks. Left out, `generator` makes them."""
    generator: Generator = Generator()
    scenery: Annotated[Integer, Field(ge=0)] = 0
    """Picks the generated building, and every building's paint and pictures."""
    pictures: dict[Name, FilePath] = Field(default_factory=dict)
    """Your own image files, by landmark."""
    shut_on_route: Annotated[Integer, Field(ge=0, le=10)] = 0
    """Shuts up to this many doors on the shortest way to the goal, always leaving another way."""
    start: Start = Start()
    draught: Wind = Wind()


class GainChange(Section):
    at_s: NonNegative = 0.0
    """When it happens."""
    factor: Factor = 1.0
    """Multiplies `tilt_gain` from then on."""


class DroneSettings(DeviceSettings):
    rate_hz: Rate = 15.0
    """Readings a second."""
    latency_s: Delay = 0.005
    """From a reading's capture to its delivery."""
    command_delay_s: Annotated[NonNegative, Field(le=1)] = datasheet.COMMAND_DELAY_S
    """From a command to the start of its effect."""
    tilt_gain: Factor = 1.0
    """The tilt reached, over the tilt commanded."""
    gain_change: GainChange = GainChange()
    tilt_lag_s: Annotated[Number, Field(ge=0.05, le=2)] = datasheet.TILT_LAG_S
    """The time constant of roll and pitch."""
    velocity_lag_s: Annotated[Number, Field(ge=0.2, le=20)] = datasheet.VELOCITY_LAG_S
    """That of the horizontal velocity, which drag sets."""
    climb_lag_s: Annotated[Number, Field(ge=0.2, le=5)] = datasheet.CLIMB_LAG_S
    """That of the climb."""
    turn_lag_s: Annotated[Number, Field(ge=0.02, le=2)] = datasheet.TURN_LAG_S
    """That of the turn."""
    flight_time_s: Positive = datasheet.FLIGHT_TIME_S
    """How long a full battery lasts."""
    velocity_noise_mm_s: NonNegative = 20.0
    """The standard deviation on each axis."""
    velocity_drift_mm_s: NonNegative = 20.0
    """That of the horizontal velocity's bias, which wanders over about 30 s."""
    velocity_scale: Factor = 1.0
    """The horizontal velocity reported, over the true one."""
    yaw_drift_deg_s: NonNegative = 0.1
    """The standard deviation of the rate at which the yaw drifts, which wanders alike."""
    attitude_noise_deg: NonNegative = 0.1
    """The standard deviation on each axis."""
    height_noise_mm: NonNegative = 4.0
    """The sonar's standard deviation."""


class FrontCameraSettings(CameraSettings):
    rate_hz: Rate = 15.0
    """Frames a second."""
    latency_s: Delay = 0.005 + datasheet.VIDEO_DELAY_S
    """From exposure to delivery."""
    width_px: Pixels = 320
    height_px: Pixels = 180
    focal_scale: Annotated[Number, Field(ge=0.1, le=10)] = datasheet.FOCAL_PX[0] / 640
    """The true focal length, as a multiple of the image's longer side."""
    aspect: Annotated[Number, Field(ge=0.5, le=2)] = datasheet.FOCAL_PX[1] / datasheet.FOCAL_PX[0]
    """fy over fx."""
    center_offset_px: tuple[Number, Number] = (5.95, -21.81)
    """The principal point, from the middle of the image. Scale it with the image."""
    k1: Number = datasheet.DISTORTION[0]
    k2: Number = datasheet.DISTORTION[1]
    p1: Number = datasheet.DISTORTION[2]
    p2: Number = datasheet.DISTORTION[3]
    exposure: Annotated[Positive, Field(le=1000)] = 1.3
    """Multiplies the light that the sensor collects."""


class HomingDevices(Section):
    drone: DroneSettings = DroneSettings()
    front_camera: FrontCameraSettings = FrontCameraSettings()
