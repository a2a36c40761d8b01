import numpy as np
import pytest

from twinyard.assets.homing.datasheet import X_BC
from twinyard.controllers.homing.anticipation import MOST_WEIGHT, Anticipator, Weights
from twinyard.controllers.homing.dead_reckoning import DeadReckoning, Reckoned
from twinyard.controllers.homing.feedback import command_of, gradient_matrix, tilt_target
from twinyard.controllers.homing.locator import Locator
from twinyard.controllers.homing.projection import levelled, pose_from, project, tilted
from twinyard.controllers.homing.reference import Move
from twinyard.controllers.homing.survey import surveyed
from twinyard.core.clock import to_ns
from twinyard.core.errors import InputError
from twinyard.core.level_pose import LevelPose
from twinyard.core.messages import DroneState
from twinyard.core.pose import from_rpy, inverse, pose, transform

CORNERS = ((1.8, 0.45, 0.2), (1.6, -0.45, 0.2), (1.6, -0.45, -0.4), (1.8, 0.45, -0.4))


def random_pose(rng):
    x, y, z, yaw = rng.uniform((-3, -0.5, -0.2, -0.3), (0.3, 0.5, 0.2, 0.3))
    return LevelPose(complex(x, y), z, yaw)


def photographed(at, roll=0.0, pitch=0.0):
    """By 4 x 4 poses, with none of the controller's own geometry."""
    X_LC = pose((at.xy.real, at.xy.imag, at.z), from_rpy(roll, pitch, at.yaw)) @ X_BC
    points = transform(inverse(X_LC), np.array(CORNERS))
    return points[:, :2] / points[:, 2:]


@pytest.mark.parametrize("seed", range(10))
def test_projection_agrees_with_poses_and_with_finite_differences(seed):
    rng = np.random.default_rng(seed)
    at, (roll, pitch) = random_pose(rng), rng.uniform(-0.15, 0.15, 2)
    level, J = project(CORNERS, at, pitch)
    assert tilted(level, roll, pitch) == pytest.approx(photographed(at, roll, pitch), abs=1e-3)
    assert levelled(tilted(level, roll, pitch), roll, pitch) == pytest.approx(level)
    for column, (x, y, z, yaw) in enumerate(1e-6 * np.eye(4)):
        moved = LevelPose(at.xy + complex(x, y), at.z + z, at.yaw + yaw)
        slope = (project(CORNERS, moved, pitch)[0] - level).ravel() / 1e-6
        assert J[:, column] == pytest.approx(slope, abs=1e-4)
    assert pose_from(CORNERS, photographed(at)) == pytest.approx(at)


def test_a_climb_measures_the_wall():
    high = LevelPose(0.02j, 0.2, 0.01)
    low_state, high_state = (
        Reckoned(0, 0j, 1.0, 0, 0.02, 0.03, 0j),
        Reckoned(1, 0j, 1.2, 0.01, 0, -0.02, 0j),
    )
    views = photographed(LevelPose(), 0.02, 0.03), photographed(high, 0, -0.02)
    found = surveyed(low_state, views[0], high_state, views[1])
    assert np.array(found) == pytest.approx(np.array(CORNERS), abs=0.02)


def test_the_filter_learns_the_velocitys_bias_and_refuses_another_picture():
    reckoning, at, locator = DeadReckoning(), LevelPose(-1 + 0.2j, 0.1, 0.05), None
    for time_s in np.arange(0, 10, 1 / 15):
        stamps = {"captured_ns": to_ns(time_s), "delivered_ns": to_ns(time_s)}
        drifting = {
            "velocity_m_s": np.array([0.04, -0.03, 0]),
            "attitude_rad": np.array([0, 0, 2.0]),
        }
        reckoning.take(DroneState(**stamps, **drifting, phase="flying", height_m=1, charge=1))
        if locator is None:
            locator = Locator(reckoning, time_s, LevelPose())
            assert locator.restart(time_s, CORNERS, photographed(at), 1e-3)
        assert locator.correct(time_s, CORNERS, photographed(at), 1e-3)
    assert locator.bias == pytest.approx(0.04 - 0.03j, abs=0.003)
    assert not locator.correct(10, CORNERS, photographed(at._replace(yaw=0.4)), 1e-3)
    assert locator.at(10).distance(at) < 0.01


@pytest.mark.parametrize("seed", range(10))
def test_a_move_is_smooth_and_within_its_limits(seed):
    rng = np.random.default_rng(seed)
    start, goal = random_pose(rng), random_pose(rng)
    move = Move.quickest(start, goal, 0.9)
    times = np.linspace(0, move.duration_s, 4000)
    done, speed, acceleration, jerk = np.array([move.progress(each) for each in times]).T
    assert (move.pose(0), move.pose(move.duration_s)) == (start, pytest.approx(goal))
    for value, rate in ((done, speed), (speed, acceleration), (acceleration, jerk)):
        assert np.cumsum(rate) * times[1] == pytest.approx(value, abs=0.01 * abs(value).max())
    assert abs(move.span.xy) * speed.max() <= 0.9 + 1e-9
    assert abs(move.span.xy) * acceleration.max() <= 0.8 + 1e-9


def test_the_gradient_law_has_no_direction_in_which_it_stalls():
    assert np.linalg.eigvals(gradient_matrix(CORNERS)).real.min() > 0.15


def test_commands_and_tilt_targets_are_inverses():
    for command in np.random.default_rng(0).uniform(-1, 1, (10, 4)):
        assert command_of(tilt_target(command, 0)) == pytest.approx(command)


def test_the_network_takes_over_what_the_feedback_supplies():
    network, wanted = Anticipator(Weights.untrained()), np.array([0.3, 0.4, 0.05])
    for time_s in np.arange(0, 200, 1 / 30):
        waves = np.sin(np.array([0.5, 0.9, 1.3]) * time_s + np.arange(4)[:, None])
        coming = 0.4 * waves * [[1], [1], [0], [0]]
        missing = coming @ wanted - network.command(coming, 0.8)
        network.learn(missing, 0.01)
    assert abs(missing).max() < 0.02
    assert not network.command(np.zeros((4, 3)), 0.8).any()


def test_no_teacher_drives_it_past_its_bound():
    network, rng = Anticipator(Weights.untrained()), np.random.default_rng(0)
    for _ in range(2000):
        assert abs(network.command(rng.normal(1, 3, (4, 3)), 0.5)).max() <= 0.5
        network.learn(np.full(4, 50.0), 0.06)
    assert np.abs(network.weights.output).max() <= MOST_WEIGHT


def test_weights_read_back_exactly_and_bad_ones_are_refused(tmp_path):
    path, weights = tmp_path / "learned.yaml", Weights.untrained()
    path.write_text(weights.text())
    assert Weights.read(path) == weights
    for new, cause in (
        ("[9, 0, 0]", "less than or equal to 3"),
        ("[0, 0]", "at least 3"),
        ("[.nan, 0, 0]", "finite"),
    ):
        path.write_text(weights.text().replace("[0.0, 0.0, 0.0]", new, 1))
        with pytest.raises(InputError, match=rf"learned.yaml:\d+.*{cause}"):
            Weights.read(path)
