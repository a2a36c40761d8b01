"""Any task as a Gymnasium environment, on the episode that every other run uses."""

import json
import pkgutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Space
from numpy.typing import ArrayLike, NDArray

from ...core.arrays import Image
from ...core.clock import NS_PER_S, to_s
from ...core.errors import InputError
from ...scenarios.loader import load
from ...scenarios.schema import Scenario
from ..overview import Overview
from .observer import Observation, Observer
from .rollout import Rollout

type Action = NDArray[np.float32]

SUCCESS_REWARD, FAILURE_REWARD = 10.0, -10.0
_RENDER_SIZE_PX = (640, 480)


class TaskEnv(gymnasium.Env[Observation, Action]):
    """`reset(seed=n)` builds the world of `twinyard run --seed n`. One step is a control period."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        task: str,
        scenario: str | Path | None = None,
        overrides: Sequence[str] | Mapping[str, Any] = (),
        observation: str = "state",
        render_mode: str | None = None,
    ) -> None:
        if observation not in ("state", "pixels"):
            raise InputError(f"observation should be 'state' or 'pixels', not {observation!r}")
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode should be 'rgb_array' or None, not {render_mode!r}")
        self.template = load(scenario or task, _as_assignments(overrides))
        self._task = self.template.task
        if self._task.name != task:
            raise InputError(f"{scenario}: is a scenario of {self._task.name}, not of {task}")
        if self._task.env_class is None:
            raise InputError(f"the task {task} describes no environment: it has no env_class")
        self._describe = pkgutil.resolve_name(self._task.env_class)
        self._pixels = observation == "pixels"
        self._rollout: Rollout | None = None
        self._overview: Overview | None = None
        self._potential = 0.0
        self._ended = False

        first = self.template.draw()
        self._period_ns = self._task.wire(first).period_ns
        observer = self._observer(first)
        for fault in first.faults:
            if fault.in_state not in (None, *observer.description.states):
                raise InputError(
                    f"{self.template.name}: a fault in {fault.in_state} would never start: "
                    f"a policy passes only through {', '.join(observer.description.states)}"
                )
        size = sum(each.size for each in observer.description.actuators.values())
        self.action_space = Box(-1.0, 1.0, (size,), np.float32)
        self.observation_space = cast(Space[Observation], Dict(dict(observer.spaces)))
        self._shapes = observer.shapes
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": round(NS_PER_S / self._period_ns)}

    def _observer(self, scenario: Scenario) -> Observer:
        return Observer(self._task, self._describe(scenario, self._period_ns), self._pixels)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        scenario = self.template.draw(int(self.np_random.integers(2**32)) if seed is None else seed)
        observer = self._observer(scenario)
        if observer.shapes != self._shapes:
            raise InputError(f"{self.template.name}: an image's size must not be drawn at random")
        self.close()
        self._rollout = rollout = Rollout(self._task, scenario, observer)
        progress = rollout.progress()
        self._potential, self._ended = progress.potential, False
        return rollout.observation(), self._info(progress.info, "")

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        rollout = self._running()
        wanted = np.asarray(action, dtype=float)
        if wanted.shape != self.action_space.shape or not np.isfinite(wanted).all():
            raise InputError(
                f"an action is finite and of shape {self.action_space.shape}: {wanted}"
            )
        rollout.act(wanted.clip(-1, 1))
        progress, ending = rollout.progress(), rollout.episode.ending
        reward, self._potential = progress.potential - self._potential, progress.potential
        outcome = ""
        if progress.failure:
            outcome, reward = progress.failure, reward + FAILURE_REWARD
        elif ending is not None and ending.kind == "safety_stop":
            outcome, reward = f"safety_stop: {ending.reason}", reward + FAILURE_REWARD
        elif progress.succeeded:
            outcome, reward = "success", reward + SUCCESS_REWARD
        terminated = bool(outcome)
        truncated = not terminated and ending is not None
        self._ended = terminated or truncated
        info = self._info(progress.info, "timeout" if truncated else outcome)
        return rollout.observation(), reward, terminated, truncated, info

    def builtin_action(self) -> Action:
        """What the scenario's own controller would do now. Ask before every step of an episode."""
        return self._running().builtin_action().astype(np.float32)

    def render(self) -> Image | None:
        if self.render_mode is None:
            return None
        if self._rollout is None:
            raise gymnasium.error.ResetNeeded("call reset before render")
        if self._overview is None:
            self._overview = Overview(self._task.presentation().overview, *_RENDER_SIZE_PX)
        world = self._rollout.truth.world
        return self._overview.draw(world.scene, world.node_poses())

    def close(self) -> None:
        if self._rollout is not None:
            self._rollout.episode.close()
            self._rollout = None

    def _running(self) -> Rollout:
        if self._rollout is None or self._ended:
            raise gymnasium.error.ResetNeeded("no episode is under way; call reset")
        return self._rollout

    def _info(self, truth: Mapping[str, float], outcome: str) -> dict[str, Any]:
        assert self._rollout is not None
        episode = self._rollout.episode
        return {
            "seed": episode.scenario.seed,
            "time_s": to_s(episode.now_ns),
            "outcome": outcome,
            "is_success": outcome == "success",
            **truth,
        }


def _as_assignments(overrides: Sequence[str] | Mapping[str, Any]) -> Sequence[str]:
    if isinstance(overrides, Mapping):
        return [f"{key}={json.dumps(value, default=_plain)}" for key, value in overrides.items()]
    return [overrides] if isinstance(overrides, str) else overrides


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
