import json
import shlex
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from turntable import wiring

from twinyard.core.errors import InputError
from twinyard.runner.regression import discovery
from twinyard.runner.regression.junit import write_junit
from twinyard.runner.regression.suite import assert_no_regression, regress
from twinyard.runner.run import run

BASE = "extends: turntable\nworld: {bearing_deg: 20, lamp_offset_mm: [0, 0, 0]}\n"


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    """A scenario file with its reference, in the working folder."""
    monkeypatch.chdir(tmp_path)
    file = Path("my cell.yaml")
    file.write_text(BASE)
    assert regress(file, update=True).passed
    return file


@pytest.fixture
def reference(scenario):
    return Path("my cell.reference.npz")


def only(*arguments, **options):
    (case,) = regress(*arguments, **options).results
    return case


def alter_decisions(monkeypatch, alter):
    step = wiring.Pointer.step
    monkeypatch.setattr(wiring.Pointer, "step", lambda s, t, box: alter(t, step(s, t, box)))


def test_an_unchanged_run_passes_exactly_and_writes_nothing(scenario, reference):
    before = reference.read_bytes()
    assert_no_regression(scenario)
    assert only(scenario, overrides=["regress={slack_s: 0, tolerances: {'*': {}}}"]).problems == []
    assert sorted(Path().iterdir()) == [reference, scenario]
    regress(scenario, update=True)
    assert reference.read_bytes() == before


def test_a_failure_says_all_that_is_needed_and_its_command_accepts_it(
    scenario, reference, twinyard
):
    before = reference.read_bytes()
    scenario.write_text(BASE + "controller: {gain_per_s: 3.3}\n")
    done = twinyard("regress", ".", "--junit", "out/junit.xml", "--json")
    (case,) = json.loads(done.stdout)["results"]
    first = case["differences"][0]
    assert done.returncode == 1 and reference.read_bytes() == before
    assert first["signal"].startswith("command/arm/") and first["time_s"] < 0.2
    assert first["actual"] == pytest.approx(1.1 * first["expected"], rel=0.01)
    assert case["changes"] == ["controller.gain_per_s: 3 -> 3.3"]
    assert Path(case["plot"]).read_bytes().startswith(b"\x89PNG")
    suite = ElementTree.parse("out/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "1")
    assert first["signal"] in suite.find("testcase/failure").get("message")
    assert twinyard(*shlex.split(case["update_command"])[1:]).returncode == 0
    assert_no_regression(scenario)


def test_a_target_moved_by_five_millimetres_fails_the_pytest_helper(scenario):
    scenario.write_text(BASE.replace("[0, 0, 0]", "[0, 0, 5]"))
    with pytest.raises(AssertionError, match=r"truth/lamp/position_m at 0\.000 s"):
        assert_no_regression(scenario)


@pytest.mark.parametrize(
    ("change", "signal"),
    [
        ("arm.command_lag_s=0.06", "timing/arm/lag_s"),
        ("camera.latency_s=0.06", "timing/camera/age_s"),
        ("camera.rate_hz=15", "timing/camera/rate_hz"),
    ],
)
def test_a_change_of_a_devices_timing_fails(scenario, change, signal):
    assert signal in [d.signal for d in only(scenario, overrides=[f"devices.{change}"]).differences]


def test_room_for_the_closed_loop_does_not_blunt_the_replay_check(scenario):
    gain, wide = "controller.gain_per_s=3.1", "regress.tolerances={'%s*': {abs: 9}}"
    assert all(each.replayed for each in only(scenario, overrides=[gain, wide % ""]).differences)
    assert only(scenario, overrides=[gain, wide % ""]).status == "failed"
    assert only(scenario, overrides=[gain, wide % "replay/"]).status == "passed"


def test_room_for_all_signals_suits_a_controller_that_gives_none(scenario, monkeypatch):
    alter_decisions(monkeypatch, lambda t, d: replace(d, signals={}))
    scenario.write_text(BASE + "regress: {tolerances: {signal/*: {abs: 1}}}\n")
    assert regress(scenario, update=True).passed


def test_a_missing_reference_fails_and_is_not_made(scenario, reference):
    reference.unlink()
    assert regress(scenario).exit_status == 1 and not reference.exists()


def test_a_run_cut_short_fails(scenario):
    case = only(scenario, overrides=["timeout_s=0.5"])
    assert {"state", "ending"} <= {each.signal for each in case.differences}


def test_a_nan_fails_and_is_never_recorded(scenario, reference, monkeypatch):
    before = reference.read_bytes()
    nan = {"extra": float("nan")}
    alter_decisions(monkeypatch, lambda t, d: replace(d, signals={**d.signals, **nan}))
    assert only(scenario).differences[0].signal == "signal/extra"
    assert only(scenario, update=True).status == "failed" and reference.read_bytes() == before


def test_a_run_that_reproduces_but_misses_a_requirement_fails(scenario, reference):
    before = reference.read_bytes()
    scenario.write_text(BASE + "require: {turn_time_s: {max: 0.1}}\n")
    for update in (False, True):
        case = only(scenario, update=update)
        assert case.status == "failed" and "turn_time_s" in case.problems[0]
    assert reference.read_bytes() == before


def test_a_stop_is_recorded_only_if_the_scenario_expects_it(scenario):
    free = "require: {aimed: null, error_deg: null, turn_time_s: null}\n"
    scenario.write_text(BASE.replace("20", "120") + free)
    assert "gave_up (target_lost)" in only(scenario, update=True).problems[0]
    scenario.write_text(scenario.read_text() + "regress: {ending: gave_up}\n")
    assert regress(scenario, update=True).passed and regress(scenario).passed


def test_a_controller_that_does_not_replay_is_told_so(scenario, monkeypatch):
    noise = np.random.default_rng(0)
    alter_decisions(monkeypatch, lambda t, d: replace(d, signals={"dice": noise.random()}))
    assert "does not replay: signal/dice" in only(scenario, update=True).problems[0]
    scenario.write_text(BASE + "regress: {checks: [metrics]}\n")
    assert regress(scenario, update=True).passed and regress(scenario).passed


def test_a_controller_that_drifts_with_no_plant_is_replayed_for_a_while(scenario, monkeypatch):
    noise = np.random.default_rng(0)
    alter_decisions(monkeypatch, lambda t, d: replace(d, signals={"x": noise.random() * (t > 1e9)}))
    assert "covers the first 0." in only(scenario, update=True).notes[0]
    assert not any(each.replayed for each in only(scenario).differences)


def test_a_folder_is_searched_and_one_bad_file_hides_no_other(scenario):
    Path("deep").mkdir()
    Path("deep/broken.YML").write_text("extends: [\x01\n")
    Path("rig.yaml").write_text("devices: {}\n")
    run(scenario, out="runs/old")
    suite = regress([".", scenario])
    assert [(case.scenario, case.status) for case in suite.results] == [
        (str(scenario), "passed"),
        ("deep/broken.YML", "error"),
    ]
    assert suite.exit_status == 2
    suite.results[1].problems.append("<&\x01")
    write_junit(Path("junit.xml"), suite)
    assert "<&" in ElementTree.parse("junit.xml").find(".//error").text
    with pytest.raises(InputError, match="not overwritten"):
        write_junit(scenario, suite)


def test_a_controllers_exception_fails_its_case(scenario, monkeypatch):
    alter_decisions(monkeypatch, lambda t, d: 1 / 0)
    assert "ZeroDivisionError" in only(scenario).problems[0]


def test_bad_requests_are_refused(scenario):
    Path("empty").mkdir()
    with pytest.raises(InputError, match="no scenario file"):
        regress("empty")
    with pytest.raises(InputError, match="--set"):
        regress(scenario, update=True, overrides=["seed=3"])
    scenario.write_text(BASE + "regress:\n  tolerances:\n    truth/lamp/position: {abs: 1}\n")
    (problem,) = only(scenario).problems
    assert ":5" in problem and "did you mean truth/lamp/position_m" in problem
    scenario.with_suffix(".yml").write_text(BASE)
    with pytest.raises(InputError, match="share one reference"):
        regress(".")


def test_an_installed_packages_references_are_left_alone(monkeypatch):
    monkeypatch.setattr(discovery, "_INSTALLED", {"plugins"})  # Where the turntable lies.
    for paths in ([], ["turntable"]):
        with pytest.raises(InputError, match="installed package"):
            discovery.find_scenarios(paths, update=True)
    assert "turntable/paper" in discovery.find_scenarios([])


def test_a_damaged_or_newer_reference_is_refused(scenario, reference):
    whole, arrays = reference.read_bytes(), dict(np.load(reference))
    for data in (b"", b"version https://git-lfs\n", whole[:3000], whole[:99] + b"?" + whole[100:]):
        reference.write_bytes(data)
        assert "is damaged" in only(scenario).problems[0]
    np.savez(reference, **arrays | {"header": np.frombuffer(b'{"version": 2}', np.uint8)})
    assert "upgrade Twinyard" in only(scenario).problems[0]
