"""A simulated run in the browser."""

from collections.abc import Callable
from pathlib import Path

from ...core.clock import Ticker, to_s
from ...core.interfaces import Tick
from ...scenarios.loader import Template
from ...sim.devices.camera import SimCamera
from ..verdict import Summary
from .charts import Chart, diagram_html, plots_for
from .controls import Controls
from .history import History, Shot
from .options import DEFAULTS, GuiOptions
from .page import Every, Page
from .session import Session
from .status import Status, Tone, guard_badge, verdict_badge

SPAN_S = 20.0  # Of the plots.
_PATH_RATE_HZ = 25
_STALE_S = 0.5


def run_in_browser(
    template: Template,
    seed: int | None = None,
    out: Path | None = None,
    options: GuiOptions = DEFAULTS,
    on_end: Callable[[Summary], None] = lambda summary: None,
) -> Summary:
    """Serve the page and run. Returns the summary of the last run; `on_end` gets each one."""
    with Page(template.task, options) as page:
        session = Session(template, seed, out, paused=options.paused, on_end=on_end)
        return session.drive(LiveView(page, session), once=options.once)


def show_camera(page: Page, history: History, camera: str, now_ns: int) -> None:
    """What the controller last got from a camera."""
    shot = history.best_shot(camera)
    age_s = to_s(now_ns - history.shots[camera][-1].captured_ns) if shot else 0.0
    if camera not in history.read:
        page.show_shot(camera, shot, "not read now", "idle")
    elif shot is None or age_s > _STALE_S:
        page.show_shot(camera, shot, f"no frame for {age_s:.1f} s" if shot else "no frame", "warn")
    else:
        page.show_shot(camera, shot, "● in the loop", "good")


def show_recent_signals(page: Page, history: History, now_s: float, *, truth: bool = True) -> None:
    span_s = max(0.0, now_s - SPAN_S), max(SPAN_S, now_s)
    plots = plots_for(page.presentation.plots, history.signals, truth=truth)
    diagram = diagram_html(page.presentation.diagram, history.taught, history.signals, now_s)
    charts = (Chart(plot, history.signals, span_s).html(now_s) for plot in plots)
    page.show_charts([diagram, *charts])


class LiveView:
    """Reads the run and never changes it. With no page open it only keeps the history."""

    def __init__(self, page: Page, session: Session) -> None:
        self._page, self._session = page, session
        self._controls = Controls(page, session)
        self._announced = False
        self._status_due, self._charts_due, self._look_due = Every(0.1), Every(0.25), Every(0.08)

    def begin(self) -> None:
        page, session = self._page, self._session
        parts = session.episode.parts
        self._history = History(parts.perception.stages, parts.taught)
        self._path_ticker = Ticker(_PATH_RATE_HZ)
        self._looks: dict[str, Shot] = {}  # Frames drawn for the page alone.
        self._charted_ns = -1
        self._poses = session.twin.world.node_poses()
        page.scene.load(session.twin)
        self._controls.begin()
        for camera in page.cameras:
            self._look(camera)
        page.show_status(self._status())
        if not self._announced:
            self._announced = True
            page.announce()

    def complain(self, cause: str) -> None:
        self._page.notify("Not done", cause)

    def take(self, tick: Tick) -> None:
        episode = self._session.episode
        self._history.take(tick, episode.true_signals())
        if self._path_ticker.fires(tick.now_ns):
            for body in episode.task.bodies:
                position = self._session.twin.world.pose_of(body)[:3, 3]
                self._history.paths[body].add(to_s(tick.now_ns), position)

    def paint(self, *, spare_time: bool) -> None:
        page, session = self._page, self._session
        now_ns, has_world = session.episode.now_ns, session.summary is None
        is_last = has_world and session.episode.ending is not None
        if not (page.is_watched or is_last):
            return
        if has_world:
            self._poses = session.twin.world.node_poses()
        idle = [name for name in self._looks if name not in self._history.read]
        if is_last:
            for camera in idle:
                self._look(camera)
        elif has_world and idle and spare_time and self._look_due():
            self._look(min(idle, key=lambda name: self._looks[name].captured_ns))
        with page.server.atomic():
            page.scene.place(self._poses)
        for camera in page.cameras:
            if camera in idle or (camera in self._looks and not self._history.shots[camera]):
                page.show_shot(camera, self._looks[camera], "not read now", "idle")
            else:
                show_camera(page, self._history, camera, now_ns)
        if self._status_due():
            page.show_status(self._status())
            page.scene.draw_trails(self._history.paths, session.now_s)
            self._controls.refresh()
        if now_ns != self._charted_ns and self._charts_due():
            self._charted_ns = now_ns
            show_recent_signals(page, self._history, session.now_s)

    def _look(self, name: str) -> None:
        camera, now_ns = self._session.twin.devices[name], self._session.episode.now_ns
        last = self._looks.get(name)
        if isinstance(camera, SimCamera) and (last is None or last.captured_ns != now_ns):
            self._looks[name] = Shot(now_ns, camera.expose(camera.ticker.index))

    def _status(self) -> Status:
        session, guard = self._session, self._history.guard
        episode, summary = session.episode, session.summary
        badge: tuple[str, Tone] = ("running", "busy")
        if summary is not None:
            badge, note = verdict_badge(summary), summary.failure or ""
        else:
            if session.pacer.paused:
                badge = "paused", "idle"
            elif episode.events.by_hand:
                badge = "by hand", "warn"
            badge = guard_badge(guard) or badge
            faults = episode.parts.faults.active() if episode.parts.faults else []
            causes = [guard.reason if guard else "", *(f"fault: {each.kind}" for each in faults)]
            note = "; ".join(filter(None, causes))
        scenario = episode.scenario
        return Status(
            title=session.run.template.name,
            subtitle=f"simulation · method {scenario.controller.method} · seed {scenario.seed}",
            time_s=session.now_s,
            state=self._history.state,
            badge=badge,
            note=note,
            verdicts=summary.requirements if summary else session.run.verdicts(),
            final=summary is not None,
        )
