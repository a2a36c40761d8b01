import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from twinyard.core.clock import to_ns
from twinyard.core.interfaces import Decision, Tick
from twinyard.core.pose import pose
from twinyard.runner.recording.reader import Series
from twinyard.runner.regression import tube
from twinyard.runner.regression.comparison import compare_trajectories
from twinyard.runner.regression.reference import Reference, load_reference, packed
from twinyard.runner.regression.timing import following_lag_s
from twinyard.runner.regression.tolerances import Tolerances, matches
from twinyard.runner.regression.trajectory import Collector, Phase, Trajectory
from twinyard.scenarios.registry import get_task
from twinyard.scenarios.regress import RegressSection

PLACE, TURN = "truth/tool/position_m", "truth/tool/quaternion_xyzw"


def mission(look_s=1.0, move_s=1.0, states=("look", "move")):
    """Stands still, then moves along x at 0.5 m/s."""
    times_ns = np.arange(0, to_ns(look_s + move_s), to_ns(0.02))
    x = 0.5 * (times_ns / 1e9 - look_s).clip(0)
    phases = [
        Phase(states[0], 0, to_ns(look_s), perceiving=True),
        Phase(states[1], to_ns(look_s), to_ns(look_s + move_s)),
    ]
    signals = {
        PLACE: Series(times_ns, np.c_[x, 0 * x + 1, 0 * x]),
        TURN: Series(times_ns, np.tile([1.0, 0, 0, 0], (len(x), 1))),
    }
    return Trajectory(phases=phases, signals=signals, metrics={"ok": True, "miss_mm": 1.0})


def differences(expected, actual, **keys):
    section = RegressSection(**keys)
    tolerances = Tolerances.closed_loop(section)
    return compare_trajectories(expected, actual, tolerances, section.checks).differences


def test_a_late_decision_does_not_spoil_the_states_after_it():
    assert differences(mission(), mission(look_s=1.3)) == []


@pytest.mark.parametrize("move_s", [0.5, 1.5])
def test_a_state_cut_short_or_drawn_out_fails(move_s):
    (found,) = differences(mission(), mission(move_s=move_s))
    assert (found.signal, found.expected, found.actual) == ("state/move/duration_s", 1.0, move_s)


def test_the_first_bad_sample_is_named_with_both_values():
    run = mission()
    run.signals[PLACE].values[20:, 1] += 0.005
    (found,) = differences(mission(), run, slack_s=0)
    assert (found.signal, found.time_s, found.state) == (PLACE, 0.4, "look")
    assert (found.expected, found.actual) == ([0, 1, 0], [0, 1.005, 0])


@pytest.mark.parametrize(
    ("tolerance", "passes"),
    [
        ({"abs": 0.0051}, True),
        ({"abs": 0.0049}, False),
        ({"rel": 0.0051}, True),
        ({"rel": 0.0049}, False),
        ({"abs": 0.003, "rel": 0.003}, True),
        ({"ignore": True}, True),
    ],
)
def test_stated_tolerances_replace_the_default(tolerance, passes):
    run = mission()
    run.signals[PLACE].values[:, 1] += 0.005
    stated = {"*": {"abs": 0}, "truth/*/position_m": tolerance}
    assert (differences(mission(), run, tolerances=stated) == []) == passes


def test_rotations_are_compared_as_rotations():
    run = mission()
    run.signals[TURN].values[::2] *= -1
    assert differences(mission(), run) == []
    run.signals[TURN].values[:] = Rotation.from_euler("x", -178, degrees=True).as_quat()
    assert differences(mission(), run)[0].distance == pytest.approx(2)


def test_offsets_between_quaternions_agree_with_scipy():
    a, b = (Rotation.random(200, random_state=seed) for seed in (1, 2))
    found = tube.offsets(a.as_quat(), b.as_quat(), rotation=True)
    np.testing.assert_allclose(found, (b * a.inv()).as_rotvec(degrees=True), atol=1e-9)


def test_a_pose_signal_is_split_into_a_place_and_a_rotation(turntable):
    collector = Collector(get_task(turntable))
    decision = Decision(state="a", signals={"X_WT": pose((1, 2, 3))})
    collector.observe(Tick(now_ns=0, inbox={}, decision=decision))
    assert {k: v.values.tolist() for k, v in collector.trajectory().signals.items()} == {
        "signal/X_WT/position_m": [[1, 2, 3]],
        "signal/X_WT/quaternion_xyzw": [[0, 0, 0, 1]],
    }


@pytest.mark.parametrize("checks", [("trajectory",), ()])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_value_that_is_not_finite_fails_whatever_is_checked(bad, checks):
    run = mission()
    run.signals[PLACE].values[33, 2] = bad
    (found,) = differences(mission(), run, checks=checks, tolerances={"*": {"abs": 1e9}})
    assert (found.signal, found.time_s, found.expected) == (PLACE, 0.66, "finite")


def test_a_signal_that_is_gone_stops_or_changes_shape_fails():
    gone, stops, narrow = mission(), mission(), mission()
    del gone.signals[TURN]
    stops.signals[TURN] = Series(*(each[:10] for each in vars(stops.signals[TURN]).values()))
    narrow.signals[PLACE] = Series(narrow.signals[PLACE].time_ns, np.zeros((100, 1)))
    found = [differences(mission(), run)[0].actual for run in (gone, stops, narrow)]
    assert found == ["no such signal", "no sample", 0]


def test_with_metrics_alone_only_states_and_metrics_count():
    run = mission(move_s=3)
    assert differences(mission(), run, checks=["metrics"]) == []
    run = mission(states=("look", "flee"))
    run.metrics.update(ok=False, miss_mm=2.0)
    found = differences(mission(), run, checks=["metrics"])
    assert [(each.signal, each.actual) for each in found] == [
        ("state", "flee"),
        ("metric/ok", False),
        ("metric/miss_mm", 2.0),
    ]


def test_only_a_star_is_special_in_a_pattern():
    assert matches("a/b/c", "a*c") and matches("a/b/c", "*/*/*") and matches("x[0]", "x[0]")
    assert not (
        matches("a/b/c", "a/b") or matches("abc", "a.c") or matches("a" * 60, "*a" * 30 + "b")
    )


def test_the_lag_behind_a_command_is_found():
    times_ns = np.arange(0, to_ns(5), to_ns(0.02))

    def wave(lag_s, size=1.0):
        return Series(times_ns, size * np.sin((times_ns[:, None] / 1e9 - lag_s).clip(0)))

    assert following_lag_s(wave(0), wave(0.13)) == pytest.approx(0.13, abs=0.003)
    assert following_lag_s(wave(0), wave(0, size=0)) is None


def test_ten_noisy_minutes_fit_in_a_reference_and_still_match(tmp_path):
    noise, times_ns = np.random.default_rng(0), np.arange(0, to_ns(600), to_ns(0.02))
    signals = {f"signal/s{n}": Series(times_ns, noise.normal(size=(30_000, 6))) for n in range(8)}
    run = Trajectory(phases=[Phase("all", 0, to_ns(600))], signals=signals)
    lines = [noise.bytes(30).hex().encode() for _ in range(30_000)]
    path = tmp_path / "long.npz"
    assert path.write_bytes(packed(Reference(trajectory=run, inputs=lines, origin={}))) < 200_000
    stored = load_reference(path)
    assert 2000 < len(stored.inputs) < 30_000 and stored.inputs == lines[: len(stored.inputs)]
    assert stored.trajectory.signals["signal/s0"].time_ns[-1] == times_ns[-1]
    assert differences(stored.trajectory, run, tolerances={"*": {"abs": 1e-6}}, slack_s=0) == []
