"""The `controller` section of a wall-building scenario. Light to import."""

from typing import Annotated, Literal

from pydantic import Field, FilePath

from ...assets.bricks.pattern import Pattern, random_pattern
from ...assets.bricks.pattern_file import parse_pattern, read_pattern
from ...assets.bricks.start import Start
from ...core.randomness import stream
from ...core.settings import Flag, Integer, Number, Section
from ..settings import ControllerSection

Speed = Annotated[Number, Field(ge=0.05, le=1.5)]
TurnRate = Annotated[Number, Field(ge=5, le=120)]


class BestSettings(Section):
    speed_m_s: Speed = 1.4
    """The base's top speed."""
    turn_deg_s: TurnRate = 60.0
    """Its top rate of turn."""
    relay_above_mm: Annotated[Number, Field(ge=3, le=100)] = 12.0
    """A brick that is seen to lie farther than this from its place is laid again."""
    relay_above_deg: Annotated[Number, Field(ge=0.5, le=20)] = 2.0
    """So is one that is turned by more than this."""
    attempts: Annotated[Integer, Field(ge=1, le=20)] = 5
    """The mission stops when one place in the wall has taken this many."""


class PaperSettings(Section):
    speed_m_s: Speed = 0.6
    """The base's top speed."""
    turn_deg_s: TurnRate = 30.0
    """Its top rate of turn."""
    search_step_deg: Annotated[Number, Field(ge=5, le=90)] = 45.0
    """Each clockwise turn of the search."""
    track_until_m: Annotated[Number, Field(ge=1.5, le=3)] = 1.9
    """The distance at which tracking hands over to alignment."""
    plain_pca: Flag = False
    """Takes plates' principal axes as they are, without the rectangle that `best` fits to them."""


class BricksSettings(ControllerSection):
    method: Literal["best", "paper"] = "best"
    """`paper` steers by one camera's SLAM alone; `best` fuses, plans, checks and recovers."""
    pattern_file: FilePath | None = None
    """The wall: a line of R, G and B for each layer, from the bottom. It overrides the next two."""
    pattern: str | None = None
    """The same as text, with `/` between layers. It overrides the next."""
    pattern_draw: Annotated[Integer, Field(ge=0)] = 0
    """Chooses a pattern of 6 to 8 bricks in two layers."""
    joint_mm: Annotated[Number, Field(ge=5, le=100)] = 15.0
    """The gap between neighbours in a layer."""
    start: Start = Start()
    """Where the robot is told that it starts, to 0.3 m and 10°. It must face the mat's start."""
    arm_speed_m_s: Annotated[Number, Field(ge=0.02, le=1)] = 0.6
    """The top speed of the magnet."""
    grasp_force_n: Annotated[Number, Field(ge=12, le=45)] = 25.0
    """The magnet is pressed on a plate until the force has risen by this."""
    place_force_n: Annotated[Number, Field(ge=10, le=45)] = 18.0
    """A brick is lowered until the force has risen by this, its own weight included."""
    best: BestSettings = BestSettings()
    paper: PaperSettings = PaperSettings()

    @property
    def joint_m(self) -> float:
        return self.joint_mm / 1000

    def wall_pattern(self) -> Pattern:
        if self.pattern_file is not None:
            return read_pattern(self.pattern_file)
        if self.pattern is not None:
            return parse_pattern(self.pattern, "controller.pattern")
        return random_pattern(stream(self.pattern_draw, "pattern"), self.joint_m)
