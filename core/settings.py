"""The base of every typed section in a file that users write."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, Strict

# Strict, so that `true` or "3" is never taken for a number. Integers still pass as floats.
Number = Annotated[float, Strict()]
Integer = Annotated[int, Strict()]
Flag = Annotated[bool, Strict()]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Triple = tuple[Number, Number, Number]


class Section(BaseModel):
    """Frozen, finite and closed to unknown keys. A field's docstring is its documentation."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )
