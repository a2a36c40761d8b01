from dataclasses import dataclass
from typing import Annotated

import pytest
from pydantic import Field

from twinyard.core import codec
from twinyard.core.field_types import FieldType
from twinyard.core.messages import Message
from twinyard.core.settings import Number, Positive
from twinyard.core.type_hints import alternatives

type Maybe = float | None
type Gain = Positive
type Pair[T] = tuple[T, T]
type Swapped[A, B] = dict[B, A]
type Same[T] = T


@pytest.mark.parametrize(
    ("annotation", "plain"),
    [
        (Maybe | Gain, [float, type(None), float]),
        (Pair[int], [tuple[int, int]]),
        (Swapped[int, str], [dict[str, int]]),
        (Same[Gain], [float]),
    ],
)
def test_aliases_give_their_plain_types(annotation, plain):
    assert list(alternatives(annotation)) == plain


def test_a_key_is_followed_into_an_alias_and_its_bounds_are_found():
    assert FieldType.of(Pair[Number]).child(1).allows(float)
    type Share = Annotated[float, Field(le=1)]
    notes = []
    assert list(alternatives(Share, notes)) == [float] and notes[0].metadata[0].le == 1


@dataclass(frozen=True, kw_only=True)
class Aliased(Message):
    gain: Gain
    level: Maybe = 3.0


def test_a_message_with_aliased_fields_reads_back_as_it_was():
    sent = Aliased(captured_ns=1, delivered_ns=2, gain=0.5, level=None)
    assert codec.decode(codec.encoder(Aliased)(sent), Message) == sent
