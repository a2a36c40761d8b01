import json
import math

import jsonschema
import numpy as np
import pytest
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.writer import Writer
from scipy.spatial.transform import Rotation

from twinyard.core import codec
from twinyard.core.errors import InputError
from twinyard.runner.recording.reader import Recording, Series
from twinyard.runner.recording.transforms import TransformEncoder
from twinyard.runner.run import run


def fingerprint(tick):
    inbox = [(name, [codec.encode(m) for m in messages]) for name, messages in tick.inbox.items()]
    return tick.now_ns, inbox, codec.encode(tick.decision)


@pytest.fixture(scope="module")
def recorded(turntable, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run(turntable, overrides=["world.bearing_deg=25", "world.lamp_offset_mm=[0, 0, 0]"], out=folder)
    return Recording(folder)


def test_with_every_frame_each_tick_comes_back_exactly(turntable, tmp_path):
    live = []
    run(turntable, overrides=["record.frame_rate_hz=all"], out=tmp_path, observers=[live.append])
    recording = Recording(tmp_path)
    assert recording.has_every_frame
    assert [fingerprint(tick) for tick in recording.ticks()] == [fingerprint(t) for t in live]


def test_recorded_inputs_give_the_recorded_decisions(recorded):
    template = recorded.template()
    controller = template.task.wire(template.draw()).controller(recorded.taught())
    for tick in recorded.ticks(pixels=False):
        assert codec.encode(controller.step(tick.now_ns, tick.inbox)) == codec.encode(tick.decision)
    assert tick.decision.finished


def test_the_mcap_library_finds_an_index_checksums_and_a_schema_for_each_message(recorded):
    with recorded.path.open("rb") as file:
        streamed = list(NonSeekingReader(file, validate_crcs=True).iter_messages())
        file.seek(0)
        reader = SeekingReader(file, validate_crcs=True)
        assert reader.get_summary().statistics.message_count == len(streamed)
        assert len(list(reader.iter_messages(topics="/state"))) == 4
    for schema, _, message in streamed:
        jsonschema.Draft7Validator(json.loads(schema.data)).validate(json.loads(message.data))
    names = {channel.topic: schema.name for schema, channel, _ in streamed}
    assert names["/image/camera"] == "foxglove.CompressedImage"
    assert names["/tf"] == "foxglove.FrameTransforms"


def test_truth_covers_the_run_at_20_hz_or_more(recorded):
    table = recorded.truth()["table"]
    assert (table.time_ns[0], table.time_ns[-1] / 1e9) == (0, recorded.summary().sim_time_s)
    assert np.diff(table.time_ns).min() > 0
    assert np.diff(table.time_ns).max() <= 50_000_000
    half = math.radians(25) / 2
    assert table.values[-1] == pytest.approx([0, 0, 0, 0, 0, np.sin(half), np.cos(half)], abs=0.01)
    *_, (_, poses) = recorded.node_poses()
    assert poses["table"][:3, 0] == pytest.approx(poses["lamp"][:3, 3], abs=0.01)


def test_transforms_agree_with_scipy_for_any_rotation_and_name():
    half_turns = Rotation.from_rotvec(np.pi * np.eye(3))
    rotations = Rotation.concatenate([Rotation.random(50, 0), half_turns])
    poses = np.tile(np.eye(4), (53, 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = rotations.as_matrix(), rotations.as_rotvec()
    names = tuple(f'100% "é" {index}' for index in range(53))
    encoder = TransformEncoder()
    transforms = json.loads(encoder.encode(2_000_000_005, names, poses))["transforms"]
    assert tuple(each["child_frame_id"] for each in transforms) == names
    assert all(each["timestamp"] == {"sec": 2, "nsec": 5} for each in transforms)
    assert [[t["translation"][k] for k in "xyz"] for t in transforms] == poses[:, :3, 3].tolist()
    written = np.array([[each["rotation"][axis] for axis in "xyzw"] for each in transforms])
    assert np.abs((written * rotations.as_quat()).sum(axis=1)) == pytest.approx(1, abs=1e-12)
    poses[7, 0, 3] += 1e-9
    later = [
        json.loads(encoder.encode(t * 10**8, names, poses))["transforms"] for t in (21, 22, 30)
    ]
    assert [len(each) for each in later] == [1, 0, 53]
    assert later[0][0]["child_frame_id"] == names[7]


def test_frames_are_kept_at_the_scenarios_rate_in_their_colours(recorded):
    frames = [frame for _, frame in recorded.frames("camera")]
    assert [frame.captured_ns // 500_000_000 for frame in frames] == list(range(len(frames)))
    assert len(frames) >= 3
    red, _, blue = frames[-1].rgb[8, 32]
    assert red > 2 * int(blue)


def test_signals_and_states(recorded):
    signals = recorded.signals()
    assert signals["error_deg"].values[[0, -1]] == pytest.approx([25, 0], abs=0.3)
    assert signals["velocity_rad_s"].values.shape == (len(signals["error_deg"].time_ns), 1)
    assert recorded.states() == recorded.summary().states
    np.testing.assert_equal(Series.of([(0, [1, 2]), (1, 3)]).values, [[1, 2], [3, np.nan]])


def test_a_file_cut_anywhere_gives_whole_ticks_up_to_the_cut(recorded, tmp_path):
    data, whole = recorded.path.read_bytes(), [t.now_ns for t in recorded.ticks(pixels=False)]
    counts = []
    for size in [*range(200, len(data), len(data) // 25), len(data) - 3]:
        (tmp_path / "run.mcap").write_bytes(data[:size])
        times = [tick.now_ns for tick in Recording(tmp_path).ticks(pixels=False)]
        assert times == whole[: len(times)]
        counts.append(len(times))
    assert counts == sorted(counts)
    assert counts[-1] == len(whole)


def second_chunk(data):
    starts, at = [], 8
    while len(starts) < 2:
        starts += [at] if data[at] == 6 else []
        at += 9 + int.from_bytes(data[at + 1 : at + 9], "little")
    return starts[1]


@pytest.mark.parametrize(
    "place", [lambda data: 1000, lambda data: data.index(b"task"), second_chunk]
)
def test_damage_is_not_taken_for_a_short_run(recorded, tmp_path, place):
    data = bytearray(recorded.path.read_bytes())
    data[place(data)] ^= 0x10
    (tmp_path / "run.mcap").write_bytes(data)
    with pytest.raises(InputError, match="is damaged"):
        list(Recording(tmp_path).ticks())


@pytest.mark.parametrize(("name", "message"), [("twinyard", "version 2"), ("x", "not a Twinyard")])
def test_other_files_are_refused(tmp_path, name, message):
    writer = Writer(str(tmp_path / "run.mcap"))
    writer.start()
    writer.add_metadata(name, {"version": "2"})
    writer.finish()
    with pytest.raises(InputError, match=message):
        Recording(tmp_path)
