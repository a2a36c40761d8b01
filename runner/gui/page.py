"""The page that live runs, replays and hardware share: scene, cameras, plots and status."""

import sys
import time
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import cv2
import numpy as np

from ...scenarios.task import Task
from .history import Shot
from .options import GuiOptions
from .scene_view import SceneView
from .server import PrivateServer, open_browser
from .status import Status, Tone, mission_html, requirements_html

_PICTURE_WIDTH = 480
_BROWSER_START_S = 15.0


class Every:
    """True at most once in each interval of wall time."""

    def __init__(self, interval_s: float) -> None:
        self._interval_s, self._due_s = interval_s, 0.0

    def __call__(self) -> bool:
        if (now_s := time.monotonic()) < self._due_s:
            return False
        self._due_s = max(self._due_s + self._interval_s, now_s + self._interval_s / 2)
        return True


def on_user(handle: Any, act: Callable[[Any], None]) -> None:
    """Pass each click or change to `act`, in order, on the server's thread. It must be quick."""

    async def relay(event: Any) -> None:
        if event.client is not None:  # Not a value that the program set.
            act(getattr(event.target, "value", None))

    for name in ("on_click", "on_trigger", "on_update"):
        if hasattr(type(handle), name):
            getattr(handle, name)(relay)
            return


class Page:
    """Whatever is added to `gui` afterwards goes in the main panel, under the mission's state."""

    def __init__(self, task: Task, options: GuiOptions) -> None:
        self.task, self.presentation, self._options = task, task.presentation(), options
        self.server = PrivateServer(options.port)
        self.gui = gui = self.server.gui
        gui.configure_theme(
            dark_mode=True, show_logo=False, show_share_button=False, brand_color=(44, 125, 214)
        )
        gui.set_panel_label("Twinyard")
        gui.main_panel.dock_right()
        gui.main_panel.set_width(372)
        self.add_style(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))
        self.scene = SceneView(self.server, self.presentation)
        self.cameras = [name for name, kind in task.devices.items() if kind == "camera"]
        self._shown: dict[str, tuple[Shot, int] | None] = {}
        self._mission = gui.add_html("")
        self._requirements = gui.add_html("")
        self._add_side_panel()

    def _add_side_panel(self) -> None:
        gui, panel = self.gui, self.gui.add_panel()
        with panel.add_tab("Cameras and signals"):
            self._pictures = {
                name: (gui.add_html(""), gui.add_image(_blank(), format="jpeg", jpeg_quality=80))
                for name in self.cameras
            }
            self._charts = gui.add_html("")
        panel.dock_left()
        panel.set_width(336)

    def add_style(self, css: str) -> None:
        self.gui.add_html(f"<style>{css}</style>")

    def add_help(self, text: str) -> None:
        self.gui.add_html(f'<div class="ty-help">{escape(text)}</div>')

    def add_view_choice(self, post: Callable[[Callable[[], None]], None]) -> None:
        first = [self.presentation.follow] if self.presentation.follow else []
        bodies = [*first, *(body for body in self.task.bodies if "*" not in body)]
        views = {"Orbit": None} | {f"Follow {body}": body for body in bodies}
        choice = self.gui.add_dropdown("View", list(views))
        on_user(choice, lambda view: post(lambda: self.scene.follow(views.get(view))))

    @property
    def is_watched(self) -> bool:
        return bool(self.server.get_clients())

    def announce(self) -> None:
        """Print the address. If a browser opens, give it time, so that it sees the start."""
        ending = "" if self._options.once else " (Ctrl-C to quit)"
        print(f"The GUI is at {self.server.url}{ending}", file=sys.stderr, flush=True)
        if self._options.browser and open_browser(self.server.url):
            deadline_s = time.monotonic() + _BROWSER_START_S
            while not self.is_watched and time.monotonic() < deadline_s:
                time.sleep(0.05)

    def show_status(self, status: Status) -> None:
        self._mission.content = mission_html(status, self.task.states)
        self._requirements.content = requirements_html(status)

    def show_charts(self, charts: Iterable[str]) -> None:
        self._charts.content = "".join(charts)

    def show_shot(self, camera: str, shot: Shot | None, note: str, tone: Tone) -> None:
        caption, picture = self._pictures[camera]
        caption.content = (
            f'<div class="ty-caption">{escape(camera)}'
            f'<span class="{tone}">{escape(note)}</span></div>'
        )
        shown = self._shown.get(camera)
        if shot is None:
            if shown is not None:
                picture.image = _blank()
        elif shown is None or shown[0] is not shot or shown[1] != len(shot.results):
            rgb = self.presentation.annotated(shot.rgb, shot.results)
            scale = _PICTURE_WIDTH / rgb.shape[1]
            picture.image = cv2.resize(rgb, None, fx=scale, fy=scale)
        self._shown[camera] = (shot, len(shot.results)) if shot else None

    def notify(self, title: str, body: str, *, good: bool = False) -> None:
        for client in self.server.get_clients().values():
            color: Any = "green" if good else "red"
            client.add_notification(title, body, auto_close_seconds=8, color=color)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.server.stop()


def _blank() -> Any:
    return np.full((_PICTURE_WIDTH * 3 // 4, _PICTURE_WIDTH, 3), (12, 15, 20), np.uint8)
