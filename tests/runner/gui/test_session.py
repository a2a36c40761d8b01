import time

import pytest

from twinyard.core.errors import InputError
from twinyard.runner.gui.live import LiveView
from twinyard.runner.gui.options import GuiOptions
from twinyard.runner.gui.pacing import FLAT_OUT
from twinyard.runner.gui.page import Page
from twinyard.runner.gui.session import Session
from twinyard.runner.run import run
from twinyard.scenarios.loader import load


class Operator:
    """A view that posts each action once the run reaches its time."""

    def __init__(self, session, script):
        self.session, self.script, self.complaints = session, script, []

    def begin(self):
        pass

    def take(self, tick):
        while self.script and tick.now_ns >= self.script[0][0] * 1e9:
            self.session.post(self.script.pop(0)[1])

    def paint(self, *, spare_time):
        pass

    def complain(self, cause):
        self.complaints.append(cause)


def operate(session, *script):
    session.set_speed(FLAT_OUT)
    operator = Operator(session, list(script))
    return session.drive(operator, once=True), operator.complaints


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_saved_scenario_and_the_runs_own_repeat_it_bit_for_bit(turntable, tmp_path, recorded):
    template = load(turntable, ["controller.hold_s=2"])
    session = Session(template, 5, tmp_path / "seen")
    act = session.intervene
    _, complaints = operate(
        session,
        (0.2, lambda: act("set", key="controller.gain_per_s", value=4.5)),
        (0.3, lambda: session.fire({"device": "camera", "kind": "noise", "for_s": 0.3})),
        (0.5, lambda: session.fire({"body": "table", "kind": "push", "for_s": 0.1})),
        (0.7, lambda: act("drive", device="arm", turn_deg_s=[0, 0, 15], for_s=0.3)),
        (0.8, lambda: act("pull", link="table", point_m=[1, 0, 0], toward_m=[0, 1, 0])),
        (1.3, lambda: act("hand_back")),
        (1.5, lambda: session.save("mine")),
    )
    assert not complaints
    run("mine.yaml", out="saved")
    run("seen/scenario.yaml", out="own")
    run(template, seed=5, out="untouched")
    assert recorded("seen") == recorded("saved") == recorded("own") != recorded("untouched")


def test_watching_refuel_changes_no_bit_of_it(tmp_path, recorded, monkeypatch):
    template = load("refuel", ["timeout_s=1", "record.frame_rate_hz=all"])
    monkeypatch.setattr(Page, "is_watched", True)
    with Page(template.task, GuiOptions(port=0, browser=False)) as page:
        session = Session(template, 1, tmp_path / "watched")
        view = LiveView(page, session)
        session.episode.observers.append(
            lambda tick: session.post(lambda: view.paint(spare_time=True))
        )
        session.drive(view, once=True)
    run(template, seed=1, out="headless")
    assert recorded("watched") == recorded("headless")


def test_a_restart_keeps_the_last_run_and_the_tuning(turntable, tmp_path):
    ended = []
    session = Session(load(turntable), 1, tmp_path / "first", on_end=ended.append)
    operate(
        session,
        (0.1, lambda: session.intervene("set", key="controller.gain_per_s", value=5.0)),
        (0.2, lambda: session.restart(2, "paper")),
    )
    assert [(each.seed, each.ending) for each in ended] == [(1, "interrupted"), (2, "finished")]
    assert len({each.folder for each in ended}) == 2
    again = load(ended[1].folder / "scenario.yaml").draw()
    assert (again.controller.method, again.controller.gain_per_s, again.events) == ("paper", 5, ())


def test_a_refused_action_leaves_the_run_going(turntable, tmp_path):
    (tmp_path / "taken.yaml").write_text("mine")
    session = Session(load(turntable), out=tmp_path / "run")
    summary, complaints = operate(
        session,
        (0.1, lambda: session.save("taken.yaml")),
        (0.1, lambda: session.save("../elsewhere.yaml")),
        (0.1, lambda: session.restart(2**70)),
        (0.1, lambda: session.intervene("set", key="controller.gain_per_s", value=-1)),
        (0.1, lambda: session.fire({"device": "arm", "kind": "glare"})),
    )
    assert summary.passed and len(complaints) == 5
    assert (tmp_path / "taken.yaml").read_text() == "mine"
    with pytest.raises(InputError, match="has ended"):
        session.intervene("hand_back")


def test_it_never_runs_ahead_of_the_chosen_speed(turntable, tmp_path):
    session = Session(load(turntable), out=tmp_path / "run")
    session.set_speed(2.0)
    started_s = time.monotonic()
    summary = session.drive(Operator(session, []), once=True)
    assert time.monotonic() - started_s >= summary.sim_time_s / 2
