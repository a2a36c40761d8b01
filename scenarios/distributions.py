"""The distributions that may stand for a number in a scenario file."""

import math
from statistics import NormalDist
from typing import Annotated, Self

from pydantic import Field, model_validator

from ..core.settings import Integer, Number, Positive, Section

NORMAL_SPAN = 4.0  # Standard deviations, on a side that has no bound of its own.


class Distribution(Section):
    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value that can be drawn."""
        raise NotImplementedError

    @property
    def extremes(self) -> tuple[float, ...]:
        """The values to try: if a key accepts these, it accepts every draw."""
        return self.bounds

    def quantile(self, share: float) -> float:
        """The value with this share of all draws below it; from 0 to 1."""
        low, high = self.bounds
        return min(max(self._quantile(share), low), high)

    def _quantile(self, share: float) -> float:
        raise NotImplementedError

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        low, high = self.bounds
        if low > high:
            raise ValueError(f"the range is empty: from {low:g} to {high:g}")
        return self


class Uniform(Distribution):
    uniform: tuple[Number, Number]
    """Any value from the first to the second, all equally likely."""

    @property
    def bounds(self) -> tuple[float, float]:
        return self.uniform

    def _quantile(self, share: float) -> float:
        return self.uniform[0] * (1 - share) + self.uniform[1] * share


class LogUniform(Distribution):
    loguniform: tuple[Positive, Positive]
    """From the first to the second, with each decade equally likely."""

    @property
    def bounds(self) -> tuple[float, float]:
        return self.loguniform

    def _quantile(self, share: float) -> float:
        return math.pow(self.loguniform[0], 1 - share) * math.pow(self.loguniform[1], share)


class Normal(Distribution):
    normal: tuple[Number, Positive]
    """The mean and the standard deviation."""
    min: Number | None = None
    """Nothing less is drawn. Left out, four standard deviations below the mean."""
    max: Number | None = None
    """Nothing greater is drawn. Left out, four standard deviations above the mean."""

    @property
    def bounds(self) -> tuple[float, float]:
        mean, deviation = self.normal
        return (
            mean - NORMAL_SPAN * deviation if self.min is None else self.min,
            mean + NORMAL_SPAN * deviation if self.max is None else self.max,
        )

    def _quantile(self, share: float) -> float:
        curve = NormalDist(*self.normal)
        low, high = self.bounds
        below = curve.cdf(low) * (1 - share) + curve.cdf(high) * share
        return low if below <= 0 else high if below >= 1 else curve.inv_cdf(below)


class Choice(Distribution):
    choice: Annotated[tuple[Integer | Number, ...], Field(min_length=1, max_length=1000)]
    """One of these numbers, all equally likely."""

    @property
    def bounds(self) -> tuple[float, float]:
        return min(self.choice), max(self.choice)

    @property
    def extremes(self) -> tuple[float, ...]:
        return self.choice

    def _quantile(self, share: float) -> float:
        return sorted(self.choice)[min(int(share * len(self.choice)), len(self.choice) - 1)]


class WholeNumber(Distribution):
    integer: tuple[Integer, Integer]
    """A whole number from the first to the second, both included."""

    @property
    def bounds(self) -> tuple[float, float]:
        return self.integer

    def _quantile(self, share: float) -> float:
        low, high = self.integer
        return low + int(share * (high - low + 1))


KINDS: dict[str, type[Distribution]] = {
    "uniform": Uniform,
    "loguniform": LogUniform,
    "normal": Normal,
    "choice": Choice,
    "integer": WholeNumber,
}
