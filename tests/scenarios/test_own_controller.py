import json
import shutil
from pathlib import Path

import pytest

from twinyard.core.errors import InputError
from twinyard.runner.compare import compare
from twinyard.runner.replay import replay
from twinyard.runner.run import run
from twinyard.scenarios.loader import load

WRAPPER = """
from dataclasses import replace

from twinyard.core.settings import Positive, Section
from neighbour import LABEL


class Mine:
    class Parameters(Section):
        level: Positive = 1.0

    def __init__(self, parameters, setup):
        self.parameters, self.inner = parameters, setup.built_in()

    def step(self, now_ns, inbox):
        signals = {"level": self.parameters.level, "label": LABEL}
        return replace(self.inner.step(now_ns, inbox), signals=signals)
"""


def project(folder, code=WRAPPER, more="", label=1):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(code)
    (folder / "neighbour.py").write_text(f"LABEL = {label}")
    path = folder / "cell.yaml"
    path.write_text(f"extends: turntable\ncontroller:\n  method: mine:Mine\n{more}")
    return path


def signal(path, name, out, overrides=()):
    seen = []
    summary = run(path, out=out, overrides=overrides, observers=[seen.append])
    assert summary.passed
    return [tick.decision.signals[name] for tick in seen]


def test_parameters_are_typed_drawn_and_changed_by_events(tmp_path):
    more = "  parameters: {level: {uniform: [2, 3]}}\n"
    more += "events: [{at_s: 0.5, kind: set, key: controller.parameters.level, value: 7}]"
    levels = signal(project(tmp_path, more=more), "level", tmp_path / "run")
    assert 2 < levels[0] < 3 and levels[-1] == 7
    assert replay(tmp_path / "run").passed
    assert signal(tmp_path / "run" / "scenario.yaml", "level", tmp_path / "again") == levels
    assert not (tmp_path / "__pycache__").exists()


def test_two_folders_may_use_the_same_module_names_and_edits_are_seen(tmp_path):
    for index, (folder, label) in enumerate([("a", 1), ("b", 2), ("a", 3)]):
        path = project(tmp_path / folder, label=label)
        assert signal(path, "label", tmp_path / str(index))[0] == label


def test_a_built_in_method_sets_the_parameters_aside(tmp_path):
    path = project(tmp_path, more="  parameters: {level: 2}")
    assert load(path, ["controller.method=paper"]).draw().controller.method == "paper"
    with pytest.raises(InputError, match="unknown key"):
        load("turntable", ["controller.parameters.level=2"])


def test_viewing_a_run_needs_no_code_and_runs_none(tmp_path):
    path = project(tmp_path / "code", more="  parameters: {level: 2}")
    run(path, out=tmp_path / "a")
    run(path, out=tmp_path / "b", overrides=["controller.parameters.level=3"])
    (tmp_path / "code" / "mine.py").write_text("raise SystemExit('imported')")
    assert "controller.parameters.level: 2 -> 3" in compare(tmp_path / "a", tmp_path / "b").changes


@pytest.mark.parametrize(
    ("old", "new", "more", "message"),
    [
        ("", "", "  parameters: {levl: 2}", r"cell.yaml:4: .*did you mean level"),
        ("", "", "  parameters: {level: -2}", r"cell.yaml:4: .*greater than 0"),
        ("class Mine", "class Mien", "", r"cell.yaml:3: .*no class Mine.*Mien"),
        ("class Mine:", "class Mine", "", r"mine.py:8: expected ':'"),
        ("from neighbour", "from absent", "", r"mine.py:5: ModuleNotFoundError"),
        (" = 1.0", "", "", "level needs a default"),
        ("(Section):", ":", "", "should subclass"),
        ("setup.built_in()", "setup.nothing", "", r"mine.py:13: AttributeError"),
        ('"label": LABEL', '"label": 1 / 0', "", r"mine.py:16: ZeroDivisionError"),
        ('"label": LABEL', '"label": "text"', "", "the signal label should be a number"),
        ("return replace", "replace", "", "should return a Decision, not NoneType"),
        ("signals=signals", "stages={'lamb'}", "", "unknown stage 'lamb'.*lamp"),
    ],
)
def test_each_slip_is_named_with_its_place(tmp_path, old, new, more, message):
    with pytest.raises(InputError, match=message):
        run(project(tmp_path, WRAPPER.replace(old, new), more), out=tmp_path / "run")


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("absent:Mine", "no absent.py is beside"),
        ("mine.py:Mine", "MODULE:CLASS"),
        ("json:Mine", "in use"),
    ],
)
def test_a_module_that_cannot_be_meant_is_refused(tmp_path, method, message):
    path = project(tmp_path)
    shutil.copy(tmp_path / "mine.py", tmp_path / "json.py")
    with pytest.raises(InputError, match=message):
        load(path, [f"controller.method={method}"])


def test_a_campaign_notices_an_edit_to_a_neighbouring_module(tmp_path, twinyard):
    project(tmp_path / "code")
    command = "campaign", "code/cell.yaml", "--runs", 2, "--jobs", 1, "--out", "all", "--json"
    assert json.loads(twinyard(*command).stdout)["passed"] == 2
    project(tmp_path / "code", label=2)
    refused = twinyard(*command)
    assert refused.returncode == 2 and "code" in refused.stderr


def test_the_example_task_is_short():
    folder = Path(__file__).parents[2] / "examples" / "own_task"
    assert sum(len(each.read_text().splitlines()) for each in folder.rglob("*.py")) < 150


STAGED = """
    @staticmethod
    def stages(parameters, setup):
        return {"lamp": Broken()}


class Broken:
    camera, latency_ns = "camera", 0

    def process(self, frame):
        return frame.nothing
"""


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ('"camera", 0', '"camrea", 0', r"unknown camera 'camrea' \(did you mean camera"),
        ('"camera", 0', '"camera", 0\n    listens_to = ["gyro"]', "unknown device 'gyro'"),
        ('"lamp"', '"camera"', "needs a name of its own"),
        ("frame.nothing", "None", "should return a Message, not NoneType"),
    ],
)
def test_a_stage_that_does_not_fit_its_task_is_refused(tmp_path, right, wrong, cause):
    with pytest.raises(InputError, match=cause):
        run(project(tmp_path, WRAPPER + STAGED.replace(right, wrong)), out=tmp_path / "run")


def test_a_slip_in_a_stage_is_named_and_a_deleted_folder_is_forgotten(tmp_path):
    with pytest.raises(InputError, match=r"mine.py:28: AttributeError"):
        run(project(tmp_path / "a", WRAPPER + STAGED), out=tmp_path / "run")
    shutil.rmtree(tmp_path / "a")
    assert signal(project(tmp_path / "b", label=2), "label", tmp_path / "again")[0] == 2
