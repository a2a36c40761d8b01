import math

import gymnasium
import numpy as np
import pytest

import twinyard.runner.envs  # noqa: F401
from twinyard.core.errors import InputError
from twinyard.core.messages import Frame
from twinyard.core.pose import placed, to_quaternion
from twinyard.perception.bricks.site_stages import LoadStage
from twinyard.runner.assembly import simulated
from twinyard.runner.episode import Episode
from twinyard.runner.run import Run
from twinyard.scenarios.bricks.judging import laid_bricks
from twinyard.scenarios.loader import load
from twinyard.sim.bullet import bullet

NEAR = ("world.piles.distance_m=3", "world.piles.bearing_deg=-90", "world.piles.heading_deg=10")


def episode(*overrides, name="bricks/one", seed=0):
    template = load(name, overrides)
    return Episode(template.task, template.draw(seed), simulated)


def finish(running, each_period=lambda tick: None):
    """Returns the states in order, and the metrics."""
    states = [None]
    with running:
        while running.ending is None:
            tick = running.step()
            each_period(tick)
            states += [tick.decision.state] * (tick.decision.state != states[-1])
        return states[1:], running.metrics()


@pytest.mark.parametrize(("name", "count"), [("Wall1.txt", 35), ("Wall2.txt", 42)])
def test_the_competition_s_files_are_taken_as_they_are(shared_data, name, count):
    path = shared_data / "wall_patterns" / name
    scenario = load("bricks", [f"controller.pattern_file={path}"]).draw(0)
    assert sum(scenario.controller.wall_pattern().counts.values()) == count


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["controller.pattern=R / B"], "stand"),
        (["controller.pattern=R / R / R / R / R / R"], "reach"),
        (["controller.pattern=R R G", "world.piles.red=1"], "red"),
        (["controller.pattern=R X"], "X"),
    ],
)
def test_a_pattern_that_cannot_be_built_is_refused_with_the_reason(overrides, cause):
    with pytest.raises(InputError, match=cause):
        load("bricks", overrides).draw(0)


@pytest.mark.parametrize(
    ("shift_mm", "rpy_deg", "counts"),
    [
        ((14, 13), (0, 0, 2.9), True),
        ((0, 0), (0, 0, 180), True),
        ((15, 14), (0, 0, 0), False),
        ((0, 0), (0, 0, 3.1), False),
        ((0, 0), (90, 0, 0), False),
    ],
)
def test_a_brick_counts_within_20_mm_and_3_degrees(shift_mm, rpy_deg, counts):
    template = load("bricks/one")
    scenario = template.draw(0)
    site = template.task.wire(scenario).simulation()
    slots = scenario.controller.wall_pattern().slots(0.015)
    assert not laid_bricks(site, slots)
    X = slots[0].X_LB @ placed((*np.divide(shift_mm, 1000), 0), rpy_deg)
    body = site.world.handles["brick_1_green"].body
    bullet.resetBasePositionAndOrientation(body, X[:3, 3], to_quaternion(X), site.world.client)
    assert laid_bricks(site, slots)[0].counts is counts
    site.close()


def test_driving_into_a_pile_is_a_collision():
    env = gymnasium.make("twinyard/Bricks-v0", scenario="bricks/one", overrides=NEAR).unwrapped
    env.reset(seed=0)
    action = np.zeros(env.action_space.shape, np.float32)
    action[0] = -0.7
    while not any((outcome := env.step(action))[2:4]):
        pass
    env.close()
    assert outcome[2]
    assert "collision" in str(outcome[4])


def test_away_from_the_mat_it_stops_without_driving():
    running = episode("world.start.heading_deg=0")
    commands = []
    states, _ = finish(running, lambda tick: commands.append(tick.decision.commands.get("base")))
    assert not any(each.forward_m_s or each.left_m_s or each.turn_rad_s for each in commands[1:])
    assert states == ["start", "find_mat", "stopped"]
    assert running.ending.reason == "mat_not_found"


@pytest.mark.parametrize(("depth_m", "held"), [(0.29, True), (0.0, True), (0.45, False)])
def test_only_depth_that_reaches_past_the_brick_shows_the_magnet_to_be_empty(depth_m, held):
    rgb, depth = np.zeros((240, 320, 3), np.uint8), np.full((240, 320), depth_m, np.float32)
    frame = Frame(captured_ns=0, delivered_ns=0, rgb=rgb, depth_m=depth)
    assert LoadStage("wrist_camera", 0, 0.29).process(frame).held is held


def test_one_brick_is_laid():
    states, metrics = finish(episode(seed=1))
    assert states[-4:] == ["carry", "place", "check", "done"]
    assert (metrics["bricks_placed"], metrics["collisions"]) == (1, 0)
    assert metrics["place_error_mm"] < 8


@pytest.mark.slow
def test_five_layers_are_built():
    _, metrics = finish(episode("controller.pattern=R G / G R / R G / G R / R G", *NEAR))
    assert (metrics["bricks_placed"], metrics["collisions"]) == (10, 0)


@pytest.mark.slow
def test_a_dropped_brick_and_a_dragged_pile_are_made_good():
    mishaps = "world.drop={brick: 1, after_m: 1}", "world.pile_shift={after_bricks: 1}"
    states, metrics = finish(episode("controller.pattern=G G", *mishaps))
    assert "recover" in states
    assert (metrics["bricks_placed"], metrics["avoidable_collisions"]) == (2, 0)


@pytest.mark.slow
def test_a_grasp_that_fails_is_noticed_and_tried_again():
    fault = "faults=[{device: magnet, kind: power_loss, at_s: 0, for_s: 22}]"
    states, metrics = finish(episode(fault, *NEAR))
    assert states.index("carry") > states.index("grasp") + 1
    assert metrics["bricks_placed"] == 1


@pytest.mark.slow
def test_a_laid_brick_that_is_knocked_askew_is_laid_again():
    running = episode("controller.pattern=R R R", *NEAR)
    site, slots = running.parts.truth, running.scenario.controller.wall_pattern().slots(0.015)
    pushing, worst_m = [], [0.0]

    def push():
        if pushing and (place := site.world.pose_of(pushing[0])[:3, 3])[1] < 0.03:
            site.world.push(pushing[0], (0, 10, 0), place - (0, 0, 0.08))
        elif pushing:
            worst_m.append(laid_bricks(site, slots)[1].error_m)
            pushing.clear()

    def knock_once(tick):
        fetching_last = tick.decision.state == "grasp" and tick.decision.signals["bricks"][1] == 2
        if fetching_last and len(worst_m) == 1:
            pushing[:] = [laid_bricks(site, slots)[1].brick]

    site.world.before_step.append(push)
    states, metrics = finish(running, knock_once)
    assert max(worst_m) > 0.025
    assert "relay" in states
    assert metrics["bricks_placed"] == 3


@pytest.mark.slow
@pytest.mark.parametrize(("blank_share", "placed_count", "to_slam"), [(0, 2, 0), (1, 0, 2)])
def test_the_paper_s_mission_needs_texture(blank_share, placed_count, to_slam):
    overrides = "controller.method=paper", "controller.pattern=G R", *NEAR
    _, metrics = finish(episode(*overrides, f"world.blank_share={blank_share}"))
    assert (metrics["bricks_placed"], metrics["lost_to_slam"]) == (placed_count, to_slam)


@pytest.mark.slow
def test_best_does_not():
    _, metrics = finish(episode("controller.pattern=G R", "world.blank_share=1", *NEAR))
    assert metrics["bricks_placed"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("observe", ["state", "pixels"])
def test_the_built_in_controller_solves_the_environment(observe):
    env = gymnasium.make("twinyard/Bricks-v0", scenario="bricks/one", observation=observe).unwrapped
    observation, _ = env.reset(seed=0)
    total, ended = 0.0, False
    while not ended:
        observation, reward, terminated, truncated, info = env.step(env.builtin_action())
        total, ended = total + reward, terminated or truncated
    env.close()
    assert observation in env.observation_space
    assert info["is_success"]
    assert math.isclose(total, 10.93, abs_tol=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [107, 202])
def test_a_dropped_brick_in_the_way_to_a_pile_or_the_wall_costs_none(seed):
    with Run(load("bricks/hard"), seed) as run:
        assert run.drive().metrics["placed_pct"] == 100


@pytest.mark.slow
def test_a_glimpse_of_motion_does_not_slow_the_whole_round(request):
    with Run(load(request.path.with_name("hunted.yaml"))) as run:
        summary = run.drive()
    assert summary.passed, summary.failure
