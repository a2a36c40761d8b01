import mmap
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector.utils import iterate

from twinyard.core.errors import InputError
from twinyard.runner.envs import env_id
from twinyard.scenarios.loader import load
from twinyard.scenarios.registry import task_names
from twinyard.sim.devices.camera import SimCamera

TURNTABLE, REFUEL = "twinyard/Turntable-v0", "twinyard/Refuel-v0"
PAYLOAD = "twinyard/Payload-v0"
MODES = ["state", "pixels"]


def play(env, policy, seed):
    """The actions, the rewards, and the last step's flags and info."""
    env.reset(seed=seed)
    actions, rewards = [], []
    while True:
        actions.append(policy())
        assert actions[-1] in env.action_space
        observation, reward, terminated, truncated, info = env.step(actions[-1])
        assert observation in env.observation_space
        rewards.append(reward)
        if terminated or truncated:
            return actions, rewards, (terminated, truncated), info


def test_importing_registers_every_task_and_loads_no_simulator():
    code = (
        "import sys, gymnasium, twinyard.runner.envs;"
        "print(*(name for name in gymnasium.registry if name.startswith('twinyard/')));"
        "print(*{'pybullet', 'numba', 'cv2', 'onnxruntime', 'trimesh', 'scipy'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    registered, heavy = result.stdout.splitlines()
    assert registered.split() == [env_id(name) for name in task_names()]
    assert {TURNTABLE, REFUEL, PAYLOAD} <= set(registered.split())
    assert heavy == ""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observation", MODES)
@pytest.mark.parametrize(
    "task",
    [pytest.param(t, marks=() if t == "turntable" else pytest.mark.slow) for t in task_names()],
)
def test_check_env_has_nothing_to_say(task, observation):
    with gymnasium.make(env_id(task), observation=observation, render_mode="rgb_array") as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize("observation", MODES)
@pytest.mark.parametrize(
    "name", [TURNTABLE, *(pytest.param(n, marks=pytest.mark.slow) for n in (REFUEL, PAYLOAD))]
)
def test_the_builtin_controller_succeeds_and_its_actions_alone_do_too(name, observation):
    with gymnasium.make(name, observation=observation) as env:
        actions, rewards, flags, info = play(env, env.unwrapped.builtin_action, seed=5)
    assert (flags, info["outcome"], info["is_success"]) == ((True, False), "success", True)
    assert sum(rewards) > 10
    with gymnasium.make(name, observation=observation) as env:
        assert play(env, iter(actions).__next__, seed=5)[1] == rewards


@pytest.mark.parametrize("name", [TURNTABLE, REFUEL])
def test_a_zero_policy_fails_by_truncation(name):
    with gymnasium.make(name, overrides={"timeout_s": 1.0}) as env:
        zero = np.zeros(env.action_space.shape, np.float32)
        _, rewards, flags, info = play(env, lambda: zero, seed=5)
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(zero)
    assert (flags, info["outcome"], info["is_success"]) == ((False, True), "timeout", False)
    assert info["time_s"] == pytest.approx(1.0, abs=0.02)
    assert abs(sum(rewards)) < 0.01


@pytest.mark.parametrize(
    "scenario", ["step", "disturbance", pytest.param("nominal", marks=pytest.mark.slow)]
)
def test_each_flight_is_passed_by_the_builtin_controller_and_failed_by_zeros(scenario):
    with gymnasium.make(PAYLOAD, scenario=f"payload/{scenario}") as env:
        *_, flown = play(env, env.unwrapped.builtin_action, seed=5)
        _, rewards, _, drifted = play(env, lambda: np.zeros(3, np.float32), seed=5)
    assert flown["outcome"] == "success" and flown["distance_mm"] < 100
    assert not drifted["is_success"] and sum(rewards) < 1


def test_an_action_is_a_share_of_the_top_speed():
    with gymnasium.make(TURNTABLE, overrides=["world.bearing_deg=-20"]) as env:
        env.reset(seed=0)
        angles = [env.step([0.5])[0]["arm_position_rad"][0] for _ in range(41)]
    assert (angles[40] - angles[20]) / 0.4 == pytest.approx(0.75, rel=0.03)


def test_running_into_a_joint_limit_terminates_with_a_safety_stop():
    with gymnasium.make(TURNTABLE, overrides=["world.bearing_deg=20"]) as env:
        _, rewards, flags, info = play(env, lambda: np.float32([-1]), seed=0)
    assert flags == (True, False)
    assert info["outcome"].startswith("safety_stop: arm: joint table")
    assert rewards[-1] == pytest.approx(-10, abs=0.1)


def test_driving_into_the_floor_terminates_with_a_collision():
    with gymnasium.make(REFUEL) as env:
        down = np.float32([0, 0.5, -0.1, 0, 0, 0, 0])
        _, rewards, flags, info = play(env, lambda: down, seed=0)
    assert (flags, info["outcome"]) == ((True, False), "collision")
    assert rewards[-1] < -9


def test_a_seed_gives_the_world_of_the_command_line_and_decides_later_resets():
    def three_resets(env):
        return [env.reset(seed=11), env.reset(), env.reset()]

    with gymnasium.make(TURNTABLE) as env, gymnasium.make(TURNTABLE) as other:
        first = three_resets(env)
        assert data_equivalence(first, three_resets(other), exact=True)
        assert len({info["seed"] for _, info in first}) == 3
        assert data_equivalence(env.reset(seed=first[2][1]["seed"]), first[2], exact=True)
    bearing = np.radians(load("turntable").draw(11).world.bearing_deg)
    assert first[0][0]["lamp_points"][0, 0] == pytest.approx(-bearing / np.radians(40), abs=0.04)


@pytest.mark.parametrize("observation", MODES)
def test_observations_are_fresh_arrays(observation):
    with gymnasium.make(TURNTABLE, observation=observation) as env:
        first, _ = env.reset(seed=1)
        expected = env.step([0.0])[0]
        first, _ = env.reset(seed=1)
        for array in first.values():
            array[...] = 1
        assert data_equivalence(env.step([0.0])[0], expected, exact=True)


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("name", [TURNTABLE, pytest.param(PAYLOAD, marks=pytest.mark.slow)])
def test_vector_envs_match_single_ones_and_reset_themselves(name, mode):
    options = {"overrides": ["timeout_s=0.3"]}
    spawn = {"context": "spawn"} if mode == "async" else {}
    envs = gymnasium.make_vec(name, 2, mode, vector_kwargs=spawn, **options)
    try:
        envs.reset(seed=7)
        steps = [envs.step(np.stack(envs.call("builtin_action")))]
        while not steps[-1][3].all():
            steps.append(envs.step(np.stack(envs.call("builtin_action"))))
        *_, info = envs.step(np.zeros(envs.action_space.shape, np.float32))
    finally:
        envs.close()
    assert (info["time_s"] < 0.2).all()
    with gymnasium.make(name, **options) as env:
        _, rewards, _, _ = play(env, env.unwrapped.builtin_action, seed=8)
    assert [step[1][1] for step in steps] == rewards


@pytest.mark.slow
@pytest.mark.parametrize("task", task_names())
def test_every_task_steps_in_a_vector_env_as_it_does_alone(task):
    with closing(gymnasium.make_vec(env_id(task), 2, "sync")) as envs:
        envs.reset(seed=7)
        together = envs.step(np.zeros(envs.action_space.shape, np.float32))[0]
        second = list(iterate(envs.observation_space, together))[1]
    with gymnasium.make(env_id(task)) as env:
        env.reset(seed=8)
        assert data_equivalence(env.step(np.zeros(env.action_space.shape))[0], second, exact=True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", [TURNTABLE, pytest.param(PAYLOAD, marks=pytest.mark.slow)])
def test_memory_is_flat_over_200_resets(name):
    resident_mb = []
    with gymnasium.make(name) as env:
        for seed in range(220):
            env.reset(seed=seed)
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            resident_mb.append(pages * mmap.PAGESIZE / 1e6)
    assert resident_mb[-1] - max(resident_mb[:20]) < 10


@pytest.mark.parametrize(("observation", "cameras"), [("state", 1), ("pixels", 2)])
def test_only_frames_that_are_observed_are_drawn(monkeypatch, observation, cameras):
    drawn, sample = [], SimCamera.sample
    small = {f"devices.{name}.width_px": 96 for name in ("forward_camera", "up_camera")}
    overrides = small if observation == "pixels" else {}
    with gymnasium.make(REFUEL, observation=observation, overrides=overrides) as env:
        first, _ = env.reset(seed=2)
        monkeypatch.setattr(SimCamera, "sample", lambda *a: drawn.append(a) or sample(*a))
        for _ in range(25):
            env.step(np.zeros(7))
    assert len(drawn) == 5 * cameras
    if observation == "pixels":
        assert first["up_camera_rgb"].shape == (480, 96, 3)
        assert first["up_camera_rgb"].any()
    else:
        assert first["nozzle_age_s"] < 0.2


def test_the_scenarios_events_play_under_a_policy():
    move = {"kind": "move", "at_s": 0.2, "body": "wing", "by_mm": [0, 0, 40]}
    with gymnasium.make(REFUEL, overrides={"events": [move]}) as env:
        _, before = env.reset(seed=0)
        *_, after = [env.step(np.zeros(7))[4] for _ in range(30)]
    assert 10 < after["lock_gap_mm"] - before["lock_gap_mm"] <= 40


def test_the_builtin_controller_refuses_to_go_on_after_a_missed_step():
    with gymnasium.make(TURNTABLE) as env:
        env.reset(seed=0)
        assert env.unwrapped.builtin_action() == env.unwrapped.builtin_action()
        env.step([0.0])
        env.step([0.0])
        with pytest.raises(InputError, match="missed a step"):
            env.unwrapped.builtin_action()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"observation": "depth"}, "'state' or 'pixels'"),
        ({"scenario": "refuel"}, "is a scenario of refuel"),
        ({"overrides": {"world.bearing": 3}}, "bearing_deg"),
        ({"overrides": "faults=[{device: camera, kind: dropout, in_state: hold}]"}, "never start"),
    ],
)
def test_bad_options_are_refused_with_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        gymnasium.make(TURNTABLE, **options)


@pytest.mark.parametrize("action", [[np.nan], [0.0, 0.0]])
def test_a_bad_action_is_refused(action):
    with gymnasium.make(TURNTABLE, disable_env_checker=True) as env:
        env.reset(seed=0)
        with pytest.raises(InputError, match="finite and of shape"):
            env.step(action)
