"""Importing this registers every task with Gymnasium: `refuel` as `twinyard/Refuel-v0`."""

import gymnasium

from ...scenarios.registry import task_names


def env_id(task: str) -> str:
    return f"twinyard/{task.title().replace('_', '')}-v0"


for _task in task_names():
    gymnasium.register(env_id(_task), f"{__name__}.task_env:TaskEnv", kwargs={"task": _task})
