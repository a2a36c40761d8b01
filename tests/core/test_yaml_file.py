import math
import time
from pathlib import Path
from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field

from twinyard.core.errors import InputError
from twinyard.core.settings import Number, Section
from twinyard.core.typed_file import read_typed
from twinyard.core.yaml_file import MAX_BYTES, Place, parse_yaml, read_yaml, to_yaml


def parse(text):
    data = text if isinstance(text, bytes) else text.encode()
    return parse_yaml(data, Place("a.yaml", Path(), 1)).plain()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("1.0e3", 1000.0),
        ("-.5", -0.5),
        ("+5.", 5.0),
        ("010", 10),
        ("0x10", 16),
        ("no", "no"),
        ("1:30", "1:30"),
        ("2020-01-01", "2020-01-01"),
        ("TRUE", True),
        ("~", None),
        ("'3'", "3"),
        ("!!str 3", "3"),
        ("-.inf", -math.inf),
    ],
)
def test_scalars_are_those_of_yaml_1_2(text, value):
    parsed = parse(f"on: {text}")
    assert parsed == {"on": value}
    assert type(parsed["on"]) is type(value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_any_editor_gives_the_same_values_and_lines(tmp_path, encoding, newline):
    path = tmp_path / "a.yaml"
    path.write_bytes("# 5°\n\na: 1\nb:\n  c: é\n".replace("\n", newline).encode(encoding))
    tree = read_yaml(path)
    assert tree.plain() == {"a": 1, "b": {"c": "é"}}
    assert tree.describe(("b", "c"), "why") == f"{path}:5: b.c: why"


def test_merge_keys_yield_to_stated_keys_and_to_earlier_sources():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}"
    assert parse(text)["c"] == {"x": 3, "y": 1, "z": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "a.yaml:3: a: duplicate key, first on line 1"),
        ("a:\n\tb: 1", "a.yaml:2: not valid YAML: a tab"),
        ("a: [1, 2\nb: 3", "a.yaml:2: not valid YAML: .* from line 1"),
        ("a: 1\n---\nb: 2", "a.yaml:3: a second document"),
        ("a: &a [*a]", "a.yaml:1: .a names no complete anchor"),
        ("a: !!python/object/apply:os.getcwd []", "a.yaml:1: the tag .* is not supported"),
        ("a:\xa01\nb: 2", "line 1 has a no-break space"),
        ("[a]: 1", "a key should be plain text"),
        ("a: {<<: 3}", "takes a mapping"),
        (b"a: 1\n# 5\xb0\n", "a.yaml:2: not plain UTF-8 text"),
    ],
)
def test_faults_are_named_with_their_line(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)),
            "aliases expanded",
        ),
        ("a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)), "nested"),
        ("[" * 100_000, "nested"),
        ("#" * (MAX_BYTES + 1), "larger than"),
    ],
    ids=["alias bomb", "deep by aliases", "deep", "large"],
)
def test_limits_refuse_quickly(text, message):
    started = time.process_time()
    with pytest.raises(InputError, match=message):
        parse(text)
    assert time.process_time() - started < 2


WORDS = st.text("ab01 :#-.e'\"é,[{~", max_size=6) | st.sampled_from(["null", "true", "1e3", "0o7"])
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(DATA, st.booleans())
def test_what_is_written_reads_back_exactly(data, one_line):
    assert repr(parse(to_yaml({"x": data}, one_line=one_line))) == repr({"x": data})


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("a1:-[]{}&*!|>?%,'\"\\#< \n\t", max_size=25))
def test_any_text_parses_or_is_refused_cleanly(text):
    try:
        parse(text)
    except InputError as error:
        assert str(error).startswith("a.yaml:")


class Serial(Section):
    driver: Literal["serial"]
    baud: Number


class Camera(Section):
    driver: Literal["camera"]
    calibration: Path | None = None


class RigFile(Section):
    version: Literal[1]
    devices: dict[str, Annotated[Serial | Camera, Field(discriminator="driver")]]


def read_rig(folder, device, version=1):
    path = folder / "rig.yaml"
    path.write_text(f"version: {version}\ndevices:\n  camera:\n    {device}\n")
    return read_typed(path, RigFile, version=1)


def test_paths_start_from_the_file(tmp_path):
    rig = read_rig(tmp_path, "{driver: camera, calibration: ../lens.yaml}")
    assert rig.devices["camera"].calibration == tmp_path.parent / "lens.yaml"


@pytest.mark.parametrize(
    ("device", "message"),
    [
        ("{driver: camera, baud: 1}", r"camera.baud: unknown key \(choose from driver, calib"),
        ("{driver: serail}", r"camera.driver: unknown value 'serail' \(did you mean serial\?\)"),
        ("{driver: serial}", "rig.yaml:3: devices.camera.baud: is required"),
        ("{baud: 1}", "devices.camera.driver: is required"),
        ("{driver: serial, baud: true}", "4: devices.camera.baud: should be a number, got true"),
    ],
)
def test_errors_follow_the_chosen_member_of_a_union(tmp_path, device, message):
    with pytest.raises(InputError, match=message):
        read_rig(tmp_path, device)


def test_a_newer_version_is_named_before_its_unknown_keys(tmp_path):
    with pytest.raises(InputError, match=r"rig\.yaml:1: version: 2 is newer"):
        read_rig(tmp_path, "{driver: lidar}", version=2)
