import json
from contextlib import closing
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from twinyard.controllers.homing.anticipation import Weights
from twinyard.core.errors import InputError
from twinyard.core.taught_folder import load_taught, save_taught
from twinyard.runner.envs import env_id
from twinyard.runner.replay import replay
from twinyard.runner.run import Run, run
from twinyard.scenarios.homing.map_drawing import draw_map
from twinyard.scenarios.loader import load

ONE_ROOM = ["require.trial_error_px=null", "require.trial_feedback_pct=null"]
ROUTE = [*ONE_ROOM, "controller.mission=route"]
FLAT = {
    "rooms": {
        "hall": {"min_m": [0, 0], "max_m": [4, 4]},
        "den": {"min_m": [4, 0], "max_m": [8, 4]},
    },
    "doors": [{"at_m": [4, 2]}],
    "landmarks": {"clock": {"at_m": [0, 2]}, "alpha": {"at_m": [8, 2]}},
}


def in_flat(building=FLAT):
    return [
        f"world.building={json.dumps(building)}",
        "world.start={at_m: [1.8, 2], heading_deg: 180}",
    ]


def fly(scenario, *overrides, seed=0):
    with Run(load(scenario, overrides), seed) as flight:
        return flight.drive()


def states(summary):
    return [each.state for each in summary.states]


def test_a_run_arrives_replays_and_keeps_its_map_and_weights(tmp_path):
    summary = run("homing/approach", overrides=ROUTE, out=tmp_path)
    assert summary.passed
    assert states(summary)[-3:] == ["arrived", "landing", "done"]
    assert Weights.read(tmp_path / "learned.yaml") != Weights.untrained()
    taught = load_taught(tmp_path / "taught")
    assert abs(taught.route_map.landmarks["alpha"].centre) == pytest.approx(1.7, abs=0.15)
    assert ">alpha</text>" in draw_map(taught, {"map_position_m": np.zeros((3, 2))})
    assert replay(tmp_path).passed


@pytest.mark.parametrize(("mode", "learns"), [("auto", False), ("learn", True)])
def test_on_a_map_from_hardware_it_learns_only_if_asked(tmp_path, mode, learns):
    template = load("homing/approach")
    taught = template.task.wire(template.draw()).teach_in_simulation()
    save_taught(replace(taught, made_on="my drone"), tmp_path / "taught")
    stored = Weights.untrained().model_copy(update={"direct": [[0.1, 0.2, 0.0]] * 4})
    (tmp_path / "stored.yaml").write_text(stored.text())
    learning = f"controller.learning={{mode: {mode}, weights: {tmp_path / 'stored.yaml'}}}"
    overrides = [*ROUTE, learning, f"taught.folder={tmp_path / 'taught'}"]
    assert run("homing/approach", overrides=overrides, out=tmp_path / "run").passed
    assert (Weights.read(tmp_path / "run" / "learned.yaml") != stored) == learns


def test_with_no_other_way_past_a_shut_door_it_lands():
    summary = fly("homing", *in_flat(FLAT | {"doors": [{"at_m": [4, 2], "shut": True}]}))
    assert (summary.reason, summary.metrics["collisions"]) == ("no_route", 0)
    assert states(summary)[-2:] == ["landing", "stopped"]


def test_a_low_battery_ends_the_flight_on_the_ground():
    summary = fly("homing/approach", "devices.drone.flight_time_s=5")
    assert (summary.reason, states(summary)[-2]) == ("battery_low", "landing")


def teach_by_orders(wiring, orders):
    flight, replies = wiring.teaching_flight(), []
    for order in orders:
        flight.order(order)
    with closing(wiring.simulation()) as rig:
        rig.watch({"front_camera"})
        while not (decision := flight.step(rig.now_ns, rig.read())).finished:
            rig.write(decision.commands)
            rig.advance(rig.now_ns + wiring.period_ns)
            replies += flight.replies()
        assert rig.devices["drone"].phase == "landed"
    return flight, replies


def test_bad_orders_are_refused_and_a_blank_wall_is_no_landmark():
    template = load("homing/approach")
    wiring = template.task.wire(template.draw())
    flight = wiring.teaching_flight()
    with pytest.raises(InputError, match="`takeoff` first"):
        flight.order("up 1")
    flight.order("TakeOff\r\n")
    for order in (
        "foward 1",
        "forward",
        "forward nan",
        "forward 50",
        "turn x",
        "mark ../a",
        "land 1",
    ):
        with pytest.raises(InputError):
            flight.order(order)
    flight, replies = teach_by_orders(
        wiring, ["takeoff", "up 0.6", "turn 90", "mark a", "forward 5", "land"]
    )
    assert replies == [
        "there is nothing to recognise in the middle of the view; 1 later orders dropped"
    ]
    with pytest.raises(InputError, match="no landmark was marked"):
        flight.taught("rig")


@pytest.mark.slow
def test_a_map_taught_by_typed_orders_is_flown(tmp_path):
    template = load("homing", in_flat(FLAT | {"doors": [{"at_m": [4, 2], "width_m": 2}]}))
    orders = [
        "takeoff",
        "up 0.6",
        "mark clock",
        "turn 180",
        "forward 2",
        "forward 2.4",
        "mark alpha",
    ]
    flight, replies = teach_by_orders(template.task.wire(template.draw()), [*orders, "land"])
    assert [reply.split(":")[0] for reply in replies] == ["marked clock", "marked alpha"]
    taught = flight.taught("simulation")
    assert taught.route_map.manoeuvres[0].blind_m < 0.5
    save_taught(taught, tmp_path)
    summary = fly("homing", *in_flat(), f"taught.folder={tmp_path}")
    assert (summary.ending, summary.metrics["edges_flown"]) == ("finished", 1)
    assert summary.metrics["collisions"] == 0


@pytest.mark.slow
def test_a_shut_door_is_flown_around():
    summary = fly("homing/detour", seed=1)
    assert summary.passed
    assert summary.metrics["replans"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "trouble",
    [
        "faults=[{kind: dropout, device: front_camera, at_s: 13, for_s: 1}]",
        "faults=[{kind: occlusion, device: front_camera, at_s: 14, for_s: 9, share: 1}]",
        "faults=[{kind: push, body: drone, at_s: 9, for_s: 1, force_n: [0, 0.7, 0]}]",
        "events=[{kind: drive, device: drone, at_s: 9, for_s: 3, turn_deg_s: [0, 0, 40]},"
        " {kind: hand_back, at_s: 12}]",
        "controller.feedback.law=gradient",
        "controller.anticipate=false",
        "controller.method=paper",
        "world.renderer=bullet",
    ],
)
def test_it_arrives_through_a_door_despite(trouble):
    assert fly("homing", *in_flat(), trouble).passed


@pytest.mark.slow
def test_in_the_dark_it_is_lost_and_claims_nothing():
    summary = fly("homing", *in_flat(), "world.light_level=0")
    assert (summary.reason, summary.metrics["false_arrivals"]) == ("lost", 0)


@pytest.mark.slow
def test_the_users_own_photographs_are_landmarks(shared_data):
    folder = shared_data / "backgrounds"
    pictures = f"world.pictures={{alpha: {folder / 'coffee.png'}, clock: {folder / 'rocket.jpg'}}}"
    assert fly("homing", *in_flat(), pictures).passed


@pytest.mark.slow
def test_frozen_weights_halve_the_error_of_the_same_feedback_alone():
    dual = fly("homing/approach", seed=1).metrics
    alone = fly(
        "homing/approach", "controller.anticipate=false", "controller.practice.approaches=0", seed=1
    )
    assert dual["trial_error_px"] < 0.5 * alone.metrics["trial_error_px"]
    assert dual["trial_feedback_pct"] < dual["first_feedback_pct"]


@pytest.mark.slow
def test_learning_is_more_than_a_higher_gain():
    dual = fly("homing/approach", seed=1).metrics
    gains = load("homing/approach").draw().controller.feedback.model_dump(exclude={"law"})
    alone = "controller.anticipate=false", "controller.practice.approaches=0"

    def with_gain(factor):
        raised = json.dumps({name: factor * gain for name, gain in gains.items()})
        return fly("homing/approach", *alone, f"controller.feedback={raised}", seed=1)

    assert dual["trial_error_px"] < 0.8 * with_gain(1.2).metrics["trial_error_px"]
    # The dual's own error would give the dual's whole command. So much gain may be unstable.
    matched = with_gain(100 / dual["trial_feedback_pct"])
    assert (
        matched.ending != "finished" or dual["trial_error_px"] < matched.metrics["trial_error_px"]
    )


@pytest.mark.slow
@pytest.mark.parametrize("observation", ["state", "pixels"])
def test_the_builtin_controller_succeeds_in_the_environment(observation):
    with gymnasium.make(env_id("homing"), observation=observation) as env:
        env.reset(seed=4)
        total, ended = 0.0, False
        while not ended:
            seen, reward, terminated, truncated, info = env.step(env.unwrapped.builtin_action())
            assert seen in env.observation_space
            total, ended = total + reward, terminated or truncated
    assert info["outcome"] == "success"
    assert total > 11


def test_a_later_teaching_flight_adds_to_a_real_map_only(tmp_path):
    template = load("homing/approach")
    taught = template.task.wire(template.draw()).teach_in_simulation()

    def wiring_on(made_on):
        save_taught(replace(taught, made_on=made_on), tmp_path / made_on)
        later = load("homing/approach", [f"taught.folder={tmp_path / made_on}"])
        return later.task.wire(later.draw())

    with pytest.raises(InputError, match="was taught in simulation"):
        wiring_on("simulation").teaching_flight()
    orders = ["takeoff", "up 0.6", "forward 0.3", "mark alpha", "mark other", "land"]
    flight, replies = teach_by_orders(wiring_on("rig"), orders)
    assert replies[0].startswith("marked alpha")
    assert replies[1].startswith("this is the picture of alpha")
    assert flight.taught("rig").route_map == taught.route_map


def test_the_goal_is_checked_against_the_map_and_not_the_twin():
    template = load("homing/approach", ["controller.goal=alfa"])
    template.task.wire(template.draw()).simulation().close()  # As hardware runs do, for display.
    with pytest.raises(InputError, match=r"the map has no landmark 'alfa' \(did you mean alpha"):
        Run(template)


@pytest.mark.slow
def test_a_way_with_bends_is_flown_unless_too_much_of_it_is_blind():
    askew = in_flat(FLAT | {"landmarks": {"clock": {"at_m": [2, 4]}, "alpha": {"at_m": [8, 1.2]}}})
    assert fly("homing", *askew).passed
    assert fly("homing", *askew, "controller.blind_m=0").reason == "route_too_blind"


@pytest.mark.slow
def test_a_search_ends_when_two_landmarks_share_the_view():
    assert fly("homing", seed=48).passed


@pytest.mark.slow
def test_it_arrives_over_a_slow_link():
    link = "devices.drone.latency_s=0.035", "devices.drone.command_delay_s=0.13"
    assert fly("homing", *link, "devices.front_camera.latency_s=0.11", seed=2).passed
