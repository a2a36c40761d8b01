"""Whatever a file holds, its reader gives usable values or an error that names the file."""

import functools
import json
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from damage import damaged, with_odd_value
from hypothesis import given, settings
from hypothesis import strategies as st

from twinyard.assets.bricks.pattern_file import read_pattern
from twinyard.core.errors import InputError
from twinyard.core.images import write_image
from twinyard.core.lens import Lens
from twinyard.core.lens_file import read_lens, ros_text
from twinyard.core.taught_folder import load_taught
from twinyard.core.yaml_file import to_yaml
from twinyard.hw_bridge.rig_file import EXAMPLES, load_rig
from twinyard.perception.coco_import import import_coco
from twinyard.perception.slam.trajectory import read_tum
from twinyard.runner.calibration.logs import read_log
from twinyard.runner.recording.reader import Recording
from twinyard.runner.regression.reference import load_reference, reference_path
from twinyard.runner.run import run
from twinyard.scenarios.loader import load
from twinyard.scenarios.registry import get_task

PHOTOGRAPHS = Path(__file__).parents[1] / "examples" / "own_marker" / "labelled"
TASKS = sorted(path.stem for path in EXAMPLES.glob("*.yaml"))
POSES = b"# t [s],x,y,z,qx,qy,qz,qw\n0,1,2,3,0,0,0,1\n0.5,1,2,3.5,0.6,0,0,0.8\n"
LOG = b"time_s;arm.position_rad.0;arm.command.position_rad.0\n0;0,5;1\n0,1;0,6;1\n"
LENS = Lens(width=640, height=480, fx=520, fy=523, cx=311, cy=244, distortion=(-0.2, 0.05, 0, 0, 0))
STANCE = {"at_m": [-2, 0, 0], "heading_deg": 0}
LANDMARK = {
    "height_m": 1.4,
    "outline": [[0.2, 0.2], [0.8, 0.2], [0.8, 0.8], [0.2, 0.8]],
    "corners_m": [[1.6, 0.4, 0.2], [1.6, -0.4, 0.2], [1.6, -0.4, -0.4], [1.6, 0.4, -0.4]],
}
MAP = {
    "version": 1,
    "landmarks": {"a": LANDMARK, "b": LANDMARK},
    "manoeuvres": [{"from": "a", "to": "b", "start": STANCE, "legs": [STANCE], "in_sight_m": 1}],
}

fewer = settings(max_examples=settings().max_examples // 10)


@functools.cache
def resolved(task):
    return load(task).draw().model_dump(mode="json", by_alias=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@contextmanager
def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else to_yaml(content).encode())
    try:
        yield path
    except InputError as error:
        assert str(path.parent) in str(error)


@given(damaged(b"Wall 1\r\n1: R G B  # base\r\n2: red, green / 3: BB\r\n"))
def test_a_pattern(folder, content):
    with saved(folder / "wall.txt", content) as path:
        assert all(read_pattern(path).layers)


@given(damaged(POSES))
def test_a_table_of_poses(folder, content):
    with saved(folder / "poses.csv", content) as path:
        read = read_tum(path)
        assert np.isfinite(read.poses).all() and (np.diff(read.times_s) >= 0).all()


@given(damaged(LOG))
def test_a_log_for_a_twin(folder, content):
    with saved(folder / "log.csv", content) as path:
        log = read_log(path, get_task("turntable"), [], None)
        assert all(np.isfinite(each.values).all() for each in log.channels.values())


@pytest.mark.parametrize(
    "terms", [[-0.2, 0.05, 0, 0, 0], [0.55, -2.7, 0, 0, 1.55, 0.43, -2.5, 1.47]]
)
@settings(fewer, max_examples=5 * fewer.max_examples)
@given(data=st.data())
def test_a_calibration(folder, terms, data):
    good = {"width": 640, "height": 480, "K": LENS.matrix.tolist(), "D": terms}
    content = data.draw(with_odd_value(good) | damaged(ros_text(LENS, "camera").encode()))
    with saved(folder / "camera.yaml", content) as path:
        lens = read_lens(path)
        assert np.isfinite([*lens.matrix.flat, *lens.distortion]).all()


@settings(fewer, max_examples=5 * fewer.max_examples)
@given(with_odd_value(MAP) | damaged(to_yaml(MAP).encode()))
def test_a_map(folder, content):
    write_image(folder / "a.png", np.zeros((2, 2, 3), np.uint8))
    index = "{version: 1, made_on: x, joints_rad: {}, images: {a: a.png, b: a.png}, map: map.yaml}"
    (folder / "taught.yaml").write_text(index)
    with saved(folder / "map.yaml", content):
        assert all(np.isfinite(at.xy) for at in load_taught(folder).route_map.layout().values())


@pytest.mark.parametrize("task", TASKS)
@fewer
@given(data=st.data())
def test_a_rig(folder, task, data):
    good = load_rig(EXAMPLES / f"{task}.yaml").model_dump(mode="json", by_alias=True)
    with saved(folder / "rig.yaml", data.draw(with_odd_value(good))) as path:
        assert load_rig(path).identity


@pytest.mark.parametrize("task", TASKS)
@fewer
@given(data=st.data())
def test_a_scenario(folder, task, data):
    good = resolved(task)
    with saved(folder / "mine.yaml", data.draw(with_odd_value(good))) as path:
        assert 0 < load(path).draw().timeout_s < np.inf


@given(with_odd_value(json.loads((PHOTOGRAPHS / "annotations.json").read_text())))
def test_a_coco_file(folder, tmp_path_factory, content):
    out = tmp_path_factory.mktemp("set")
    with saved(folder / "coco.json", json.dumps(content).encode()) as path:
        try:
            import_coco(path, out, PHOTOGRAPHS, {})
        except InputError as error:
            assert path.name in str(error) or "was labelled as" in str(error)
        else:
            labels = json.loads((out / "annotations.json").read_text())["annotations"]
            assert all(each["area"] > 0 for each in labels)


REFERENCE = reference_path(load("payload/step").path)


@settings(fewer, max_examples=5 * fewer.max_examples)
@given(damaged(REFERENCE.read_bytes()))
def test_a_reference(folder, content):
    with saved(folder / "a.reference.npz", content) as path:
        assert load_reference(path).inputs == load_reference(REFERENCE).inputs


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return Recording(run("turntable", out=tmp_path_factory.mktemp("run")).folder)


@settings(fewer, max_examples=5 * fewer.max_examples)
@given(data=st.data())
def test_a_recording_gives_only_what_was_recorded(folder, recorded, data):
    with saved(folder / "run.mcap", data.draw(damaged(recorded.path.read_bytes()))):
        read = list(Recording(folder).messages())
        assert read == list(recorded.messages())[: len(read)]
