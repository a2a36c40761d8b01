"""Hypothesis strategies that spoil a good sample."""

import copy
import math
import operator
from functools import reduce

from hypothesis import strategies as st

_ODD = [None, True, "", "x", "\0", [], [[]], {}, {"x": 1}, math.nan, math.inf]
_ODD += [0, -1, 0.5, 1e-320, 1e9, 1e308, -1e308, 2**63, 10**30]


@st.composite
def damaged(draw, good):
    """Bytes with a few stretches replaced, put in or left out, and perhaps cut short."""
    data = bytearray(good)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        new = draw(st.binary(max_size=4) | st.text('019.,;-e[]"# \n', max_size=4).map(str.encode))
        data[at : at + draw(st.just(len(new)) | st.integers(0, 8))] = new
    return bytes(data[: draw(st.none() | st.none() | st.integers(0, len(data)))])


def _keys(node, above=()):
    items = node.items() if isinstance(node, dict) else enumerate(node)
    for key, item in items:
        yield (*above, key)
        if isinstance(item, dict | list):
            yield from _keys(item, (*above, key))


def with_odd_value(good):
    """Nested lists and dicts, with one value replaced."""

    def replaced(key, value):
        data = copy.deepcopy(good)
        reduce(operator.getitem, key[:-1], data)[key[-1]] = value
        return data

    return st.builds(replaced, st.sampled_from(list(_keys(good))), st.sampled_from(_ODD))
