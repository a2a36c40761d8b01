"""Times a task's Gymnasium environment, and counts the built-in controller's successes in it.

python benchmarks/envs.py [--task refuel] [--episodes 5] [--set KEY=VALUE]...
"""

import argparse
import os
import time

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ.setdefault(variable, "1")

ZERO_STEPS = 500


def main() -> None:
    import gymnasium
    import numpy as np

    from twinyard.runner.envs import env_id

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="refuel")
    parser.add_argument("--episodes", type=int, default=5)
    parser.add_argument("--observation", nargs="+", default=["state", "pixels"])
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    options = parser.parse_args()

    print("| Observation | Reset, s | Steps a second | Built-in successes | Steps | Return |")
    print("|---|---|---|---|---|---|")
    for observation in options.observation:
        name, overrides = env_id(options.task), options.overrides
        with gymnasium.make(name, observation=observation, overrides=overrides) as env:
            env.reset(seed=0)  # Loads the compiled kernels.
            started = time.process_time()
            env.reset(seed=1)
            reset_s, started = time.process_time() - started, time.process_time()
            zero, steps, ended = np.zeros(env.action_space.shape, np.float32), 0, False
            while steps < ZERO_STEPS and not ended:
                steps, ended = steps + 1, any(env.step(zero)[2:4])
            rate_hz = steps / (time.process_time() - started)

            results = []
            for seed in range(options.episodes):
                env.reset(seed=seed)
                rewards, ended = [], False
                while not ended:
                    _, reward, terminated, truncated, info = env.step(
                        env.unwrapped.builtin_action()
                    )
                    rewards.append(reward)
                    ended = terminated or truncated
                results.append((info["is_success"], len(rewards), sum(rewards)))
        share, length, total = np.mean(results, axis=0) if results else (0, np.nan, np.nan)
        successes = f"{share * len(results):.0f} of {len(results)}"
        print(
            f"| {observation} | {reset_s:.2f} | {rate_hz:.0f} | {successes} "
            f"| {length:.0f} | {total:.1f} |"
        )


if __name__ == "__main__":
    main()
