from contextlib import suppress

import numpy as np
import pytest
from damage import damaged
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from twinyard.perception.serving import grpc_messages
from twinyard.perception.serving.refusals import BadRequest
from twinyard.perception.serving.rest_bodies import JSON_LENGTH, read_body, to_json, write_body
from twinyard.perception.serving.tensors import DTYPES

seeded = settings(derandomize=True, deadline=None, max_examples=80, database=None)
tensors = st.sampled_from([each for each in DTYPES.values() if each.kind != "O"]).flatmap(
    lambda dtype: arrays(
        dtype,
        array_shapes(min_dims=0, min_side=0, max_side=3),
        elements={"allow_nan": False, "allow_infinity": False},
    )
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 2**63) | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("binary_data_size"), inner),
    max_leaves=5,
)


@seeded
@given(a=tensors, b=tensors, binary=st.sets(st.sampled_from("ab")))
def test_every_type_crosses_rest_and_grpc_exactly(a, b, binary):
    sent = {"a": a, "b": b.T}
    body, headers = write_body({}, "inputs", sent, binary)
    entries, raw = grpc_messages.write_tensors(sent)
    message = grpc_messages.MESSAGES["ModelInferRequest"](inputs=entries, raw_input_contents=raw)
    for received in (
        read_body(body, headers.get(JSON_LENGTH), "inputs")[1],
        grpc_messages.read_tensors(message.inputs, message.raw_input_contents),
    ):
        for name, array in sent.items():
            np.testing.assert_array_equal(received[name], array, strict=True)


@seeded
@given(
    datatype=st.sampled_from(list(DTYPES)),
    changes=st.dictionaries(
        st.sampled_from(["name", "datatype", "shape", "data", "parameters"]), json_values
    ),
)
def test_any_entry_is_read_as_stated_or_refused(datatype, changes):
    entry = {"name": "a", "datatype": datatype, "shape": [2], "data": [0, 1]} | changes
    try:
        _, found = read_body(to_json({"inputs": [entry]}), None, "inputs")
    except BadRequest:
        return
    assert list(found[entry["name"]].shape) == entry["shape"]


@pytest.mark.parametrize(
    ("datatype", "shape", "data"),
    [
        ("UINT8", [1], [256]),
        ("UINT8", [1], [-1]),
        ("INT32", [1], [1.5]),
        ("BOOL", [1], [2]),
        ("FP32", [1], [1e39]),
        ("FP32", [1], [None]),
        ("FP32", [2, 3], [[1, 2], [3, 4], [5, 6]]),
        ("FP32", [3], [[1, 2], [3]]),
        ("FP32", [10**9, 10**9], [1]),
        ("FP32", [0, 2**62, 2**62], []),
    ],
)
def test_no_value_is_silently_changed(datatype, shape, data):
    entry = {"name": "a", "datatype": datatype, "shape": shape, "data": data}
    with pytest.raises(BadRequest, match="'a'"):
        read_body(to_json({"inputs": [entry]}), None, "inputs")


def test_binary_sizes_have_to_add_up():
    sent = {"a": np.array([b"xy", b""], object)}
    body, headers = write_body({}, "inputs", sent, sent)
    length = headers[JSON_LENGTH]
    assert body[int(length) :] == b"\2\0\0\0xy\0\0\0\0"
    assert read_body(body, length, "inputs")[1]["a"].tolist() == [b"xy", b""]
    for broken, stated in [(body[:-1], length), (body + b"!", length), (body, "-1"), (body, "999")]:
        with pytest.raises(BadRequest):
            read_body(broken, stated, "inputs")


SENT = {
    "a": np.eye(2, dtype="f4"),
    "b": np.array([b"one", b""], object),
    "c": np.array([True, False]),
}


def assert_usable(found):
    for array in found.values():
        assert array.dtype in DTYPES.values()
        assert array.dtype.kind != "f" or np.isfinite(array).all()


@given(st.data())
def test_a_damaged_rest_body_is_refused_or_usable(data):
    body, headers = write_body({}, "inputs", SENT, "ab")
    with suppress(BadRequest):
        assert_usable(read_body(data.draw(damaged(body)), headers[JSON_LENGTH], "inputs")[1])


@given(st.data())
def test_a_damaged_grpc_message_is_refused_or_usable(data):
    entries, raw = grpc_messages.write_tensors(SENT)
    form = grpc_messages.MESSAGES["ModelInferRequest"]
    typed = [entries[0] | {"contents": {"floats": [1, 0, 0, 1]}}]
    sent = [form(inputs=entries, raw_input_contents=raw), form(inputs=typed)]
    encoded = data.draw(st.one_of(damaged(each.SerializeToString()) for each in sent))
    with suppress(BadRequest, DecodeError):
        message = form.FromString(encoded)
        assert_usable(grpc_messages.read_tensors(message.inputs, message.raw_input_contents))
