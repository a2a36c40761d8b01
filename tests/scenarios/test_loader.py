import pickle
import re

import numpy as np
import pytest
from scipy import stats

from twinyard.core.errors import InputError
from twinyard.scenarios.loader import load


@pytest.fixture
def write(tmp_path):
    def scenario(text, name="mine.yaml", extends="turntable"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"extends: {extends}\n{text}\n")
        return path

    return scenario


def test_layers_merge_key_by_key_over_the_tasks_own_defaults(write):
    write("devices: {camera: {rate_hz: 5, latency_s: 1e-3}}\nworld:\nrequire:", "base/base.yaml")
    path = write("devices: {camera: {rate_hz: 6}}", extends="base/base.yaml")
    scenario = load(path, ["devices.camera.height_px=32"]).draw()
    camera = scenario.devices.camera
    assert (camera.rate_hz, camera.latency_s, camera.height_px, camera.width_px) == (
        6,
        1e-3,
        32,
        64,
    )
    assert set(scenario.require) == {"aimed", "error_deg", "turn_time_s"}


def test_paths_start_from_the_source_that_states_them(write, tmp_path, monkeypatch):
    write("taught: {folder: cell}", "base/base.yaml")
    path = write("", extends="base/base.yaml")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert load(path).draw().taught.folder == tmp_path / "base" / "cell"
    assert load(path, ["taught.folder=x"]).draw().taught.folder == tmp_path / "elsewhere" / "x"


def test_null_drops_a_requirement_or_one_bound(write):
    path = write("require: {aimed: null, error_deg: {max: null, min: 0}}")
    require = load(path, ["require.turn_time_s=null", "require.aimed=null"]).draw().require
    assert {name: (each.min, each.max) for name, each in require.items()} == {
        "error_deg": (0, None)
    }


@pytest.mark.parametrize(
    ("override", "bounds"),
    [
        ("world.bearing_deg={normal: [1, 2]}", (-7, 9)),
        ("world.bearing_deg.choice=[3, 1.5]", (1.5, 3)),
        ("world.bearing_deg.uniform.1=5", (-30, 5)),
        ("world.bearing_deg.uniform[0]=5", (5, 30)),
    ],
)
def test_a_distribution_is_replaced_or_edited(turntable, override, bounds):
    assert load(turntable, [override]).distributions["world.bearing_deg"].bounds == bounds


def test_set_indexes_a_list_that_no_file_states(turntable):
    scenario = load(turntable, ["devices.camera.mount_error_mm.1=-.5"]).draw()
    assert scenario.devices.camera.mount_error_mm == (0, -0.5, 0)


def test_draws_do_not_depend_on_other_keys(turntable):
    plain = load(turntable).drawn(7)
    more = load("turntable/paper", ["world.light_level={uniform: [0, 1]}"]).drawn(7)
    assert plain.items() < more.items()
    assert len(set(plain.values())) == 3
    assert plain != load(turntable).drawn(8)


def test_values_pin_some_draws(turntable):
    template = load(turntable)
    world = template.draw(3, {"world.lamp_offset_mm.1": 2.5}).world
    assert world.lamp_offset_mm[1] == 2.5
    assert world.bearing_deg == template.draw(3).world.bearing_deg
    with pytest.raises(InputError, match=r"did you mean world\.bearing_deg"):
        template.draw(3, {"world.bearing": 1})


def test_a_pickled_template_needs_no_file(write):
    path = write("seed: 4")
    template = load(path)
    path.unlink()
    assert pickle.loads(pickle.dumps(template)).draw() == template.draw(4)


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("{uniform: [-3, 5]}", stats.uniform(-3, 8)),
        ("{loguniform: [1e-2, 100]}", stats.loguniform(0.01, 100)),
        ("{normal: [1, 2], min: 0}", stats.truncnorm(-0.5, 4, 1, 2)),
        ("{integer: [-2, 4]}", stats.randint(-2, 5)),
        ("{choice: [2, 0, 1]}", stats.randint(0, 3)),
    ],
)
def test_distributions_agree_with_scipy(turntable, text, reference):
    template = load(turntable, [f"world.bearing_deg={text}"])
    distribution = template.distributions["world.bearing_deg"]
    shares = np.linspace(0.001, 0.999, 40)
    assert [distribution.quantile(u) for u in shares] == pytest.approx(reference.ppf(shares))
    assert [distribution.quantile(u) for u in (0, 1)] == pytest.approx(reference.support())
    mean = np.mean([template.draw(seed).world.bearing_deg for seed in range(300)])
    assert abs(mean - reference.mean()) < 4 * reference.std() / 300**0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wrold: {}", "wrold: unknown key (did you mean world?)"),
        ("Seed: 1", "Seed: unknown key (did you mean seed?)"),
        ("world: {bearing: 1}", "world.bearing: unknown key (did you mean bearing_deg?)"),
        ("timeout_s: .nan", "timeout_s: should be a finite number, got nan"),
        ("timeout_s: true", "timeout_s: should be a number, got true"),
        ("timeout_s: -1", "timeout_s: should be greater than 0, got -1"),
        ("devices: {camera: {shadows: no}}", "should be true or false, got 'no'"),
        ("controller: {method: papre}", "got 'papre' (did you mean paper?)"),
        ("record: {frame_rate_hz: -1}", "should be greater than or equal to 0, got -1"),
        (
            "record: {frame_rate_hz: ALL}",
            "should be a number or 'all', got 'ALL' (did you mean all",
        ),
        ("world: {lamp_offset_mm: [1]}", "world.lamp_offset_mm: should have 3 items, got 1"),
        ("world: {lamp_offset_mm: {uniform: [0, 1]}}", "stand for each number of the list"),
        ("world: {light_level: {unifrom: [0, 1]}}", "(did you mean uniform?)"),
        ("world: {light_level: {uniform: [1, 0]}}", "world.light_level: the range is empty"),
        ("world: {light_level: {uniform: [-1e-9, 1]}}", "which its distribution can draw"),
        ("world: {light_level: {normal: [1, 0.3]}}", "which its distribution can draw"),
        ("world: {light_level: {loguniform: [0, 1]}}", "loguniform.0: should be greater than 0"),
        ("devices: {camera: {width_px: {uniform: [32, 64]}}}", "should be a whole number"),
        ("devices: {camera: {width_px: {choice: [32, 40.5, 64]}}}", "got 40.5"),
        ("seed: {integer: [0, 9]}", "seed: cannot be drawn"),
        ("require: {error: {max: 1}}", "require.error: unknown metric (did you mean error_deg?)"),
        ("require: {aimd: null}", "unknown metric (did you mean aimed?)"),
        ("require: {error_deg: {min: 1}}", "require.error_deg: min 1 is above max 0.5"),
        ("require: {error_deg: {max: null}}", "needs min, max or equals"),
        ("require: {aimed: {equals: 1}}", "require.aimed: is true or false"),
        ("require: {error_deg: {max: null, equals: true}}", "cannot equal true or false"),
        ("require: [aimed]", "require: should be `key: value` pairs"),
        ("version: 2", "version: 2 is newer than this Twinyard reads"),
        ("version: true", "version: should be 1, got true"),
        ("task: other", "task: the scenario that this extends is of turntable"),
    ],
)
def test_a_fault_in_an_extended_file_names_that_file_and_line(write, text, message):
    base = write(text, "base.yaml")
    with pytest.raises(InputError, match=re.escape(message)) as error:
        load(write("", extends="base.yaml"))
    assert str(error.value).startswith(f"{base}:2: ")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("world.light_levle=1", "did you mean light_level"),
        ("timeout_s", "should be KEY=VALUE"),
        ("timeout_s=[", "not valid YAML"),
        ("world.lamp_offset_mm.7=1", "7 is no index of this list"),
        ("task=refuel", "can only be stated in a file"),
    ],
)
def test_a_bad_override_is_named_as_the_source(turntable, override, message):
    with pytest.raises(InputError, match=f"^--set {re.escape(override)}: .*{message}"):
        load(turntable, [override])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "a.yaml:1: the file is empty"),
        ("extends: a.yaml", "a.yaml:1: extends: a cycle: a.yaml -> a.yaml"),
        ("extends: turntabel", r"a.yaml:1: extends: .*did you mean turntable\?"),
        ("extends: turntable/papr", r"did you mean paper\?"),
        ("extends: b.yaml", "b.yaml: no such file"),
        ("extends: " + "x" * 300, "cannot be read"),
        ("extend: turntable", r"a.yaml:1: extend: unknown key \(did you mean extends\?\)"),
        ("task: turntable", "version: is required"),
    ],
)
def test_a_file_that_leads_nowhere_is_refused(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "a.yaml")
