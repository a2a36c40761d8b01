import struct
import sys
from dataclasses import dataclass

import jsonschema
import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from twinyard.core import codec
from twinyard.core.arrays import Array
from twinyard.core.errors import InputError
from twinyard.core.interfaces import Decision
from twinyard.core.messages import (
    GripperCommand,
    GuardStatus,
    JointTarget,
    Message,
    Odometry,
    Sighting,
)


@dataclass(frozen=True, kw_only=True)
class Probe(Message):
    level: float
    samples: Array
    labels: tuple[str, ...] = ()
    limit: float | None = 1.0


DTYPES = st.sampled_from(["<f8", "<f4", "<f2", ">f8", "<i8", "<u8", "u1", "?"])
ARRAYS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=9))


@settings(derandomize=True, deadline=None)
@given(st.floats(), ARRAYS)
def test_every_bit_survives_and_the_schema_holds(level, samples):
    data = codec.encode(Probe(captured_ns=2**62, delivered_ns=1, level=level, samples=samples.T))
    back = codec.decode(data, Message)
    assert struct.pack("d", back.level) == struct.pack("d", level)
    assert (back.samples.dtype, back.samples.shape) == (samples.dtype, samples.T.shape)
    assert back.samples.tobytes() == samples.T.tobytes()
    assert back.captured_ns == 2**62
    jsonschema.Draft7Validator(codec.json_schema(Probe)).validate(orjson.loads(data))


@settings(derandomize=True, deadline=None)
@given(st.floats() | st.integers(-9, 9) | st.floats(width=32).map(np.float32), ARRAYS, st.text())
def test_a_class_s_own_encoder_gives_the_same_bytes(number, array, text):
    times = {"captured_ns": 3, "delivered_ns": 4}
    for record in (
        Odometry(**times, position_m=array, yaw_rad=number, velocity_m_s=None, turn_rad_s=0.1),
        Odometry(**times, position_m=array, yaw_rad=number, velocity_m_s=[1.0], turn_rad_s=0.1),
        GuardStatus(**times, mode="holding", reason=text + "null"[: len(text)], speed_scale=number),
        GripperCommand(expires_ns=np.int64(4), close=np.True_),
        Probe(**times, level=number, samples=array, limit=None),
    ):
        assert codec.encoder(type(record))(record) == codec.encode(record)


def test_none_is_not_replaced_by_the_default():
    probe = Probe(captured_ns=0, delivered_ns=0, level=1, samples=[], labels=("a",), limit=None)
    back = codec.decode(codec.encode(probe), Probe)
    assert (back.limit, back.labels) == (None, ("a",))


def test_a_decision_keeps_its_command_classes_and_signals():
    target = JointTarget(expires_ns=5, position_rad=np.ones(2) / 3, velocity_rad_s=np.zeros(2))
    decision = Decision(
        state="servo",
        commands={"gripper": GripperCommand(expires_ns=np.int64(4), close=np.True_), "arm": target},
        stages=frozenset({"b", "a"}),
        signals={"gap": float("nan"), "count": 3, "twist": np.eye(2), "x": np.float64(0.1)},
    )
    back = codec.decode(codec.encode(decision), Decision)
    assert back.commands["gripper"] == GripperCommand(expires_ns=4, close=True)
    assert back.commands["arm"].position_rad.tolist() == [1 / 3, 1 / 3]
    assert (back.stages, back.failure) == ({"a", "b"}, None)
    assert repr(back.signals) == repr({**decision.signals, "x": 0.1})


def test_a_class_named_by_the_data_is_never_imported():
    with pytest.raises(codec.UnknownClassError):
        codec.decode(b'{"_type": "wave.Wave_read"}', Message)
    assert "wave" not in sys.modules


@pytest.mark.parametrize(
    "data",
    [b"", b"[]", b'{"_type": "x.Probe"}', b'{"_type": "x.Probe", "samples": {"dtype": "O"}}'],
)
def test_malformed_data_is_bad_input(data):
    with pytest.raises(InputError, match="not an encoded Message"):
        codec.decode(data, Message)


@pytest.mark.parametrize("cls", [Sighting, Decision, Probe])
def test_schemas_have_one_type_a_field_and_no_nested_lists(cls):
    def check(schema):
        assert schema["type"] in ("object", "array", "string", "number", "integer", "boolean")
        if schema["type"] == "array":
            assert schema["items"]["type"] != "array"
            check(schema["items"])
        for field in schema["properties"].values() if schema["type"] == "object" else ():
            check(field)

    check(codec.json_schema(cls))
