"""A recording in the browser, on a timeline, with another run or the reference as a ghost."""

import queue
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from viser import Icon

from ...core.clock import to_ns, to_s
from ...core.errors import InputError
from ..recording.reader import Recording
from ..report.footage import camera_shots
from ..report.timeline import Timeline
from .charts import Chart, diagram_html, plots_for
from .history import Shot
from .options import DEFAULTS, GuiOptions
from .pacing import FRAME_S, SPEEDS, Pacer
from .page import Every, Page, on_user
from .puppet import Puppet
from .status import Status, verdict_badge
from .takes import Take, ghost_take, recorded_take

_STALE_S = 2.0


def replay_in_browser(
    run: str | Path,
    ghost: str | None = None,
    options: GuiOptions = DEFAULTS,
) -> None:
    """Serve the page until Ctrl-C. Nothing is simulated again, and nothing is written."""
    recording = Recording(run)
    template = recording.template()
    timeline = Timeline(recording, template.task.states)
    if not timeline.spans:
        raise InputError(f"{recording.path}: holds no control period to show")
    puppet = Puppet(template.task.wire(template.draw()))
    with closing(puppet.twin):
        take = recorded_take(recording, puppet)
        other = ghost_take(ghost, recording, puppet) if ghost else None
        with Page(template.task, options) as page, suppress(KeyboardInterrupt):
            playback = Playback(page, recording, timeline, puppet, take, other)
            page.announce()
            playback.play(paused=options.paused)


class Playback:
    def __init__(
        self,
        page: Page,
        recording: Recording,
        timeline: Timeline,
        puppet: Puppet,
        take: Take,
        ghost: Take | None,
    ) -> None:
        self._page, self._timeline, self._take, self._ghost = page, timeline, take, ghost
        self._summary = recording.summary()
        self._taught = recording.taught() if page.presentation.diagram else None
        self._now_s, self._end_s = 0.0, max(timeline.end_s, 0.01)
        self._pacer = Pacer()
        self._actions: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._details_due = Every(0.1)
        self._stale = True
        self._pictures: dict[str, list[tuple[float, Any]]] = defaultdict(list)
        for shot in camera_shots(recording, page.presentation):
            self._pictures[shot.camera].append((shot.time_s, cv2.imencode(".jpg", shot.rgb)[1]))
        self._shots: dict[str, Shot] = {}
        page.scene.load(puppet.twin, take.known)
        if ghost is not None:
            names = ghost.moving(puppet.twin.world.node_names)
            self._ghost_figure = page.scene.add_ghost(puppet.twin, names)
        self._charts = [
            Chart(plot, take.signals, (0.0, self._end_s), ghost.signals if ghost else None)
            for plot in plots_for(page.presentation.plots, take.signals, truth=take.known is None)
        ]
        self._add_controls()

    def _add_controls(self) -> None:
        page, gui = self._page, self._page.gui
        panel = gui.add_panel()
        with panel.add_tab("Timeline"):
            marks = tuple(span.start_s for span in self._timeline.spans[:100])
            self._slider: Any = gui.add_slider("Time, s", 0.0, self._end_s, 0.02, 0.0, marks=marks)
        panel.float(x=12, y=-12, width=540)
        self._button = gui.add_button("Pause", icon=Icon.PLAYER_PAUSE, hint="Or press space")
        self._on(self._slider, self._seek)
        self._on(self._button, self._toggle)
        self._on(gui.add_command("Play or pause", hotkey="space"), self._toggle)
        steps = {"−1 s": -1.0, "−0.02 s": -0.02, "+0.02 s": 0.02, "+1 s": 1.0}
        stepper = gui.add_button_group("Step", list(steps))
        self._on(stepper, lambda name: self._seek(self._now_s + steps[name]))
        starts = {f"{s.start_s:.2f} s  {s.state}": s.start_s for s in self._timeline.spans}
        self._on(gui.add_dropdown("Go to", list(starts)), lambda name: self._seek(starts[name]))
        self._on(gui.add_dropdown("Speed", list(SPEEDS), initial_value="1×"), self._set_speed)
        page.add_view_choice(self._actions.put)
        if self._ghost is not None:
            page.add_help(f"The ghost, and the dashed curves, are {self._ghost.name}.")

    def _on(self, handle: Any, action: Callable[[Any], None]) -> None:
        on_user(handle, lambda value: self._actions.put(partial(action, value)))

    def _seek(self, time_s: float) -> None:
        self._now_s, self._pacer.paused = min(max(time_s, 0.0), self._end_s), True

    def _toggle(self, _: Any) -> None:
        self._pacer.paused = not self._pacer.paused
        if self._now_s >= self._end_s:
            self._now_s = 0.0
        self._pacer.restart(self._now_s)

    def _set_speed(self, name: str) -> None:
        self._pacer.speed = SPEEDS[name]
        self._pacer.restart(self._now_s)

    def play(self, *, paused: bool) -> None:
        self._pacer = Pacer(paused)
        while True:
            while not self._actions.empty():
                self._actions.get()()
                self._stale = True
            if not self._pacer.paused:
                self._now_s = min(self._pacer.run_time_s(), self._end_s)
                self._pacer.paused, self._stale = self._now_s >= self._end_s, True
            if self._stale:
                self._paint()
            time.sleep(FRAME_S)

    def _paint(self) -> None:
        page, now_s = self._page, self._now_s
        with page.server.atomic():
            page.scene.place(self._take.poses_at(now_s))
            if self._ghost is not None:
                self._ghost_figure.place(self._ghost.poses_at(now_s))
        if not self._details_due():
            return
        self._stale, paused = False, self._pacer.paused
        if abs(self._slider.value - now_s) > 1e-3 and self._actions.empty():
            self._slider.value = round(now_s, 2)
        self._button.label = "Play" if paused else "Pause"
        self._button.icon = Icon.PLAYER_PLAY if paused else Icon.PLAYER_PAUSE
        page.scene.draw_trails(self._take.paths, now_s)
        diagram = diagram_html(page.presentation.diagram, self._taught, self._take.signals, now_s)
        page.show_charts([diagram, *(chart.html(now_s) for chart in self._charts)])
        page.show_status(self._status())
        for camera in page.cameras:
            self._show_picture(camera)

    def _show_picture(self, camera: str) -> None:
        pictures = self._pictures[camera]
        index = bisect_right(pictures, self._now_s, key=lambda picture: picture[0]) - 1
        if index < 0:
            self._page.show_shot(camera, None, "no frame yet", "idle")
            return
        time_s, packed = pictures[index]
        shot = self._shots.get(camera)
        if shot is None or shot.captured_ns != to_ns(time_s):
            rgb = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR), np.uint8)
            shot = self._shots[camera] = Shot(to_ns(time_s), rgb)
        note = f"frame at {to_s(shot.captured_ns):.2f} s"
        self._page.show_shot(
            camera, shot, note, "good" if self._now_s - time_s < _STALE_S else "idle"
        )

    def _status(self) -> Status:
        summary, state = self._summary, self._timeline.at(self._now_s).state
        return Status(
            title=summary.scenario if summary else self._page.task.name,
            subtitle=f"replay of {self._take.name}",
            time_s=self._now_s,
            state=state,
            badge=verdict_badge(summary) if summary else ("cut short", "warn"),
            note=(summary and summary.failure) or "",
            verdicts=summary.requirements if summary else {},
            final=True,
        )
