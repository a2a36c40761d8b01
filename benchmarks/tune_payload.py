"""Tunes `paper` and `pid` by one optimiser on one cost, and prints their scenario keys.

The cost, on the nominal aircraft, is the time-weighted absolute error (ITAE) after a 0.8 m step and
after a sudden steady push like a light wind's, which is what integral action is for, plus
`--effort` times the integral of the squared tilt command.
"""

import argparse
import json
import math

import numpy as np
from scipy.optimize import minimize

from twinyard.core.messages import AttitudeTarget
from twinyard.runner.run import Run
from twinyard.scenarios.loader import load
from twinyard.sim.payload import dynamics

START = {
    "paper": {
        "velocity_gain": 1.5,
        "swing_gain": 3.0,
        "bandwidth_rad_s": 0.6,
        "observer_rad_s": 1.2,
    },
    "pid": {"velocity_gain": 1.5, "swing_gain": 3.0, "p": 0.7, "i": 0.15, "d": 0.6},
}
SEED = 9001  # Apart from those that results are quoted on.
STEP_S, PUSH_S, END_S = 4.0, 19.0, 31.0
FAILED = 1e3


def cost_of(method, gains, effort):
    overrides = [f"controller.{method}.{key}={min(value, 20):.6f}" for key, value in gains.items()]
    overrides += [
        "world.payload_kg=0.3",
        "world.cable_m=1",
        f"controller.method={method}",
        f"controller.mission.step_time_s={STEP_S}",
        f"controller.mission.hold_s={END_S - STEP_S}",
        f"faults=[{{kind: push, body: payload, force_n: [0, 0.1, 0], at_s: {PUSH_S}, for_s: 60}}]",
    ]
    total = 0.0

    def add(tick):
        nonlocal total
        time_s, command = tick.now_ns / 1e9, tick.decision.commands.get("autopilot")
        if time_s >= STEP_S and isinstance(command, AttitudeTarget):
            error = math.dist(motion[dynamics.LOAD : dynamics.LOAD + 2], (0.8, 0.0))
            weight = time_s - (STEP_S if time_s < PUSH_S else PUSH_S)
            total += (weight * error + effort * (command.roll_rad**2 + command.pitch_rad**2)) / 60

    with Run(load("payload/step", overrides), SEED) as run:
        motion = run.episode.parts.truth.devices["autopilot"].airframe.motion
        finished = run.drive([add]).ending == "finished"
    return total if finished else FAILED


def tune(method, effort, evaluations):
    def gains(logs):
        return dict(zip(START[method], np.exp(logs).round(4).tolist(), strict=True))

    start = np.log(list(START[method].values()))
    simplex = start + np.vstack([np.zeros(len(start)), 0.5 * np.eye(len(start))])
    result = minimize(
        lambda logs: cost_of(method, gains(logs), effort),
        start,
        method="Nelder-Mead",
        options={"maxfev": evaluations, "initial_simplex": simplex, "fatol": 1e-3, "xatol": 0.02},
    )
    return {"gains": gains(result.x), "cost": result.fun}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=float, default=300.0, help="per rad^2 s of tilt")
    parser.add_argument("--evaluations", type=int, default=150)
    options = parser.parse_args()
    print(json.dumps({name: tune(name, options.effort, options.evaluations) for name in START}))
