"""The `controller` section of a homing scenario. Light to import."""

from typing import Annotated, Literal

from pydantic import Field, FilePath

from ...core.settings import Flag, Integer, NonNegative, Number, Section
from ...core.taught_map import Name
from ..settings import ControllerSection

Gain = Annotated[NonNegative, Field(le=100)]
Count = Annotated[Integer, Field(ge=0, le=10_000)]


class FeedbackSettings(Section):
    law: Literal["pd", "gradient"] = "pd"
    """`pd` acts on the pose that explains the image error, and `gradient` on its gradient."""
    p: Gain = 4.5
    """Horizontal acceleration for each metre of error, per second squared."""
    d: Gain = 3.0
    """For the error's rate, per second."""
    climb_p: Gain = 7.0
    """Climb for each metre of error, per second."""
    climb_d: Gain = 2.5
    """For that error's rate."""
    turn_p: Gain = 4.0
    """Turn rate for each radian of error, per second."""


class LearningSettings(Section):
    mode: Literal["auto", "learn", "frozen"] = "auto"
    """`auto` learns in simulation, and is frozen on hardware and on any map taught there."""
    weights: FilePath | None = None
    """An earlier run's `learned.yaml` to start from. Left out, the network starts at zero."""
    rate_per_s: Annotated[NonNegative, Field(le=2)] = 0.3
    """η: the share of the feedback that the network takes over in a second."""
    bound: Annotated[Number, Field(gt=0, le=1)] = 0.8
    """The most that the network may command, as a share of full scale."""


class PracticeSettings(Section):
    approaches: Count = 10
    """How many approaches it learns from."""
    trials: Count = 3
    """How many it then flies with the weights frozen, from other starts."""
    approach_s: Annotated[Number, Field(ge=3, le=30)] = 3.5
    """The time that the reference takes over each."""
    behind_m: tuple[Annotated[Number, Field(ge=0, le=2)], Annotated[Number, Field(ge=0, le=2)]] = (
        1.0,
        1.6,
    )
    """The range of the starts, behind the taught pose. That space must be clear."""
    aside_m: Annotated[NonNegative, Field(le=1)] = 0.6
    """How far they may be to either side."""


class HomingSettings(ControllerSection):
    method: Literal["best", "paper"] = "best"
    """`paper` recognises by grey histograms alone. `best` adds geometric verification."""
    mission: Literal["route", "practice"] = "route"
    """`route` finds its way to the goal. `practice` goes there, then approaches it repeatedly."""
    goal: Name = "alpha"
    """The landmark to fly to."""
    speed_m_s: Annotated[Number, Field(ge=0.1, le=1.2)] = 0.9
    """The reference's top speed."""
    blind_m: Annotated[NonNegative, Field(le=100)] = 3.0
    """It flies no manoeuvre that goes farther than this before its landmark is in sight."""
    anticipate: Flag = True
    """Adds the learned feed-forward to the feedback: the dual controller."""
    feedback: FeedbackSettings = FeedbackSettings()
    learning: LearningSettings = LearningSettings()
    practice: PracticeSettings = PracticeSettings()
