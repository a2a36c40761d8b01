"""Times the slung-load twin beside PyFlyt, on one core, in turns.

Both run 240 Hz physics and a 240 Hz controller, and ours records. With a camera, both draw
320 x 240 at 30 Hz without shadows or anti-aliasing, and ours also runs its detector. The
`shipped` figures are for the task as it ships: only its attitude loop runs at 240 Hz, and the
position law at 60 Hz. `vs_pyflyt_env` is for Gymnasium with no camera, against PyFlyt's hover
environment, for each physics step. `make bench` installs PyFlyt.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[variable] = "1"

CAMERA = ("rate_hz=30", "shadows=false", "antialias=false")


def ours(seconds, *, camera, rate_hz):
    """Times real time, by the CPU time of every thread, the recorder's included."""
    from twinyard.runner.run import Run
    from twinyard.scenarios.loader import load

    overrides = [
        f"controller.rate_hz={rate_hz}",
        f"timeout_s={seconds}",
        "controller.mission.hold_s=999",
    ]
    overrides += [f"devices.down_camera.{setting}" for setting in CAMERA]
    template = load("payload/nominal" if camera else "payload/step", overrides)
    with tempfile.TemporaryDirectory() as folder, Run(template, 0, out=Path(folder, "run")) as run:
        start = time.process_time()
        flown_s = run.drive().sim_time_s
        return flown_s / (time.process_time() - start)


def pyflyt(seconds, *, camera):
    import numpy as np
    from PyFlyt.core import Aviary

    options = {"control_hz": 240}
    if camera:
        options |= {
            "use_camera": True,
            "camera_resolution": (240, 320),
            "camera_fps": 30,
            "camera_angle_degrees": -90,
        }
    aviary = Aviary(
        np.array([[0.0, 0, 3]]), np.zeros((1, 3)), "quadx", drone_options=options, physics_hz=240
    )
    aviary.set_mode(7)  # Position control.
    aviary.set_setpoint(0, np.array([0.8, 0, 0, 3]))
    start = time.process_time()
    for _ in range(round(seconds * 240)):
        aviary.step()
    spent_s = time.process_time() - start
    aviary.disconnect()
    return seconds / spent_s


def env_step_s(name, physics_steps, **options):
    """The CPU time of a Gymnasium step, for each physics step in it, and that of a reset."""
    import gymnasium
    import numpy as np
    import PyFlyt.gym_envs  # noqa: F401

    import twinyard.runner.envs  # noqa: F401

    with gymnasium.make(name, **options) as env:
        zero, steps, stepping_s, resets_s = np.zeros(env.action_space.shape, np.float32), 0, 0, []
        for seed in range(10):
            start = time.process_time()
            env.reset(seed=seed)
            resets_s.append(time.process_time() - start)
            start = time.process_time()
            for _ in range(200):
                steps += 1
                if any(env.step(zero)[2:4]):
                    break
            stepping_s += time.process_time() - start
        return stepping_s / steps / physics_steps(env.unwrapped), statistics.median(resets_s)


def our_env():
    def physics_steps(env):
        return 240 / env.metadata["render_fps"]

    return env_step_s("twinyard/Payload-v0", physics_steps, scenario="payload/step")


def pyflyt_env():
    def physics_steps(env):
        return env.env_step_ratio * env.env.updates_per_step

    return env_step_s("PyFlyt/QuadX-Hover-v4", physics_steps)


def measure(rounds, seconds):
    from twinyard.sim.bullet import bullet, silenced

    if not bullet.isNumpyEnabled():
        raise SystemExit(
            "this PyBullet was built without NumPy, which would slow the peer unfairly"
        )
    cases = {
        "ours": lambda: ours(seconds, camera=False, rate_hz=240),
        "ours_shipped": lambda: ours(seconds, camera=False, rate_hz=60),
        "pyflyt": lambda: pyflyt(seconds, camera=False),
        "ours_camera": lambda: ours(seconds / 2, camera=True, rate_hz=240),
        "pyflyt_camera": lambda: pyflyt(seconds / 20, camera=True),
    }
    with silenced():
        turns = [{name: case() for name, case in cases.items()} for _ in range(rounds + 1)]
        envs = [(*our_env(), *pyflyt_env()) for _ in range(rounds + 1)][1:]
    step_s, reset_s, their_step_s, their_reset_s = map(statistics.median, zip(*envs, strict=True))
    speed = {name: statistics.median(turn[name] for turn in turns[1:]) for name in cases}  # Warm.
    return {
        "vs_pyflyt": speed["ours"] / speed["pyflyt"],
        "vs_pyflyt_shipped": speed["ours_shipped"] / speed["pyflyt"],
        "vs_pyflyt_camera": speed["ours_camera"] / speed["pyflyt_camera"],
        "vs_pyflyt_env": their_step_s / step_s,
        "env_reset_ms": 1e3 * reset_s,
        "pyflyt_env_reset_ms": 1e3 * their_reset_s,
        "times_real_time": speed,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=60.0, help="of flight, without a camera")
    options = parser.parse_args()
    result = measure(options.rounds, options.seconds)
    if options.json:
        print(json.dumps(result))
    else:
        for name, value in {**result.pop("times_real_time"), **result}.items():
            print(f"{name:20} {value:8.2f}")
