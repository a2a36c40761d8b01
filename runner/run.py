"""One run from start to verdict: an episode, its folder if it has one, and its summary."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from ..core.clock import to_s
from ..core.errors import DeviceError
from ..core.interfaces import Learner, Tick
from ..core.taught_folder import save_taught
from ..core.whole_file import write_whole
from ..perception.model_source import Models
from ..scenarios.loader import Template, load
from ..scenarios.schema import Scenario
from ..scenarios.task import Wiring
from . import run_folder
from .assembly import simulated
from .episode import Assembly, Ending, Episode
from .provenance import model_hashes, versions
from .recording.layout import FILE_NAME
from .recording.recorder import Recorder
from .verdict import StateEntry, Summary, Verdict, failure_of, judge, plain_metrics

type Assemble = Callable[[Scenario, Wiring], Assembly]
type Observer = Callable[[Tick], None]


class RunInterrupted(KeyboardInterrupt):
    """Ctrl-C, passed on once the run's folder is complete."""

    def __init__(self, summary: Summary) -> None:
        super().__init__()
        self.summary = summary


def run(
    scenario: str | Path | Template,
    *,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    out: str | Path | None = None,
    assemble: Assemble = simulated,
    observers: Sequence[Observer] = (),
) -> Summary:
    """Run and record a scenario, in `out` or else in a fresh folder under `runs/`."""
    if isinstance(scenario, Template) and overrides:
        raise ValueError("a template takes its overrides when it is loaded")
    template = scenario if isinstance(scenario, Template) else load(scenario, overrides)
    folder = default_folder(template, seed) if out is None else Path(out)
    try:
        with Run(template, seed, out=folder, assemble=assemble) as started:
            return started.drive(observers)
    finally:
        if out is None and not any(folder.iterdir()):
            folder.rmdir()


def default_folder(template: Template, seed: int | None) -> Path:
    label = f"{template.task.name}-{template.path.stem}-seed{template.draw(seed).seed}"
    return run_folder.fresh_folder(label)


class Run:
    """Call `drive`; or step `episode` yourself, then call `finish`. Without `out`, writes nothing.

    A shadow run moves nothing, so no requirement is measurable and its mission need not finish.
    """

    def __init__(
        self,
        template: Template,
        seed: int | None = None,
        *,
        values: Mapping[str, float] | None = None,
        out: Path | None = None,
        assemble: Assemble = simulated,
        shadow: bool = False,
    ) -> None:
        self._started_s = time.perf_counter()
        self.template = template
        self.drawn = template.drawn(seed, values)
        self.folder = out
        self.states: list[StateEntry] = []
        self.extras: dict[str, Callable[[], Any]] = {}  # More keys for the summary.
        self._shadow = shadow
        self._recorder: Recorder | None = None
        self.episode = self._start(template.draw(seed, self.drawn), assemble)
        with ExitStack() as on_failure:
            if out is not None:
                on_failure.callback(run_folder.release, out)
            on_failure.callback(self.close)
            self._models = model_hashes(self.episode.wiring.model_files)
            models = getattr(self.episode.wiring, "models", None)
            if isinstance(models, Models) and models.served_versions:
                self.extras["served_models"] = lambda: models.served_versions
            self.episode.observers.append(self._note_state)
            if out is not None:
                save_taught(self.episode.parts.taught, out / run_folder.TAUGHT)
                self._recorder = Recorder(out / FILE_NAME, self.episode)
            on_failure.pop_all()

    def _start(self, scenario: Scenario, assemble: Assemble) -> Episode:
        with ExitStack() as on_failure:
            if self.folder is not None:
                run_folder.claim(self.folder, scenario)
                on_failure.callback(run_folder.release, self.folder)
            episode = Episode(self.template.task, scenario, assemble)
            on_failure.pop_all()
        return episode

    def _note_state(self, tick: Tick) -> None:
        if not self.states or self.states[-1].state != tick.decision.state:
            self.states.append(StateEntry(state=tick.decision.state, at_s=to_s(tick.now_ns)))

    def drive(self, observers: Sequence[Observer] = ()) -> Summary:
        """Step to the end, showing each period to the observers."""
        self.episode.observers += observers
        try:
            while self.episode.ending is None:
                self.episode.step()
        except DeviceError as error:
            self.episode.ending = Ending("safety_stop", str(error))
        except KeyboardInterrupt:
            raise RunInterrupted(self.finish()) from None
        return self.finish()

    def verdicts(self) -> dict[str, Verdict]:
        """Each requirement against the metrics so far."""
        episode = self.episode
        metrics = plain_metrics(episode.metrics())
        blind = episode.parts.truth is None
        return {
            name: judge(
                requirement,
                metrics[name],
                measurable=not (self._shadow or (blind and episode.task.metrics[name].needs_truth)),
            )
            for name, requirement in episode.scenario.require.items()
        }

    def finish(self) -> Summary:
        """Judge the run, release the rig and complete the folder. Unended, it was interrupted."""
        episode = self.episode
        ending = episode.ending or Ending("interrupted")
        metrics, verdicts = plain_metrics(episode.metrics()), self.verdicts()
        if self._recorder is not None:
            self._recorder.record_last_pose()
        self.close()
        excused = self._shadow and ending.kind in ("timeout", "gave_up")
        failure = None if excused else failure_of(ending.kind, ending.reason, verdicts)
        unknown = self._shadow or any(each.passed is None for each in verdicts.values())
        summary = Summary(
            scenario=self.template.name,
            task=episode.task.name,
            seed=episode.scenario.seed,
            passed=False if failure else None if unknown else True,
            ending=ending.kind,
            reason=ending.reason,
            failure=failure,
            metrics=metrics,
            requirements=verdicts,
            states=self.states,
            sim_time_s=to_s(episode.now_ns),
            wall_time_s=round(time.perf_counter() - self._started_s, 3),
            overrides=list(self.template.overrides),
            drawn=self.drawn,
            versions=versions(),
            models=self._models,
            folder=self.folder,
            **{key: get() for key, get in self.extras.items()},
        )
        if self.folder is not None:
            if isinstance(episode.controller, Learner):
                for name, text in episode.controller.files().items():
                    write_whole(self.folder / name, text)
            text = summary.model_dump_json(indent=2) + "\n"
            write_whole(self.folder / run_folder.SUMMARY, text)
        return summary

    def close(self) -> None:
        """The rig comes to rest first. Safe to call twice."""
        try:
            self.episode.close()
        finally:
            if self._recorder is not None:
                self._recorder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
