"""A real robot in the browser. The page shows what is measured, and can do nothing but stop it."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from viser import Icon

from ...core.clock import to_s
from ...core.errors import DeviceError
from ...core.interfaces import Tick
from ...core.messages import Message
from ...hw_bridge.rig_file import load_rig
from ...scenarios.loader import Template
from ..hardware.run import HardwareRun
from ..verdict import Summary, Verdict
from .history import History
from .live import show_camera, show_recent_signals
from .options import DEFAULTS, GuiOptions
from .page import Every, Page, on_user
from .puppet import Puppet
from .status import Status, Tone, guard_badge, verdict_badge

STOP_REASON = "the stop button was pressed"
OPEN_WITHIN_S = 60.0  # Whoever opens the page later may not know that it starts a robot.
_FRAME_S = 1 / 15
_BACKLOG = 1000  # Periods. A painter that falls further behind loses the oldest.
_STOP_STYLE = """
button:has(.icon-tabler-hand-stop) {
  height: 150px !important;
  .mantine-Button-label { font-size: 46px; font-weight: 800; letter-spacing: 0.08em; }
  svg { margin-right: 30px; }
  :has(> svg), svg { width: 46px !important; height: 46px !important; }
}
"""


def run_on_hardware(
    template: Template,
    rig: Path,
    seed: int | None = None,
    out: Path | None = None,
    options: GuiOptions = DEFAULTS,
    on_end: Callable[[Summary], None] = lambda summary: None,
    *,
    arm: bool = False,
) -> Summary:
    """An armed run waits until its stop button is on a screen. Only `arm` arms; no page can."""
    load_rig(rig, template.task.devices)  # A mistake in it is told before the wait.
    puppet = Puppet(template.task.wire(template.draw(seed)))
    with closing(puppet.twin), Page(template.task, options) as page:
        view = HardwareView(page, puppet, template.name, armed=arm)
        page.announce()
        if arm and not page.is_watched:
            print("The robot starts once that page is open.", file=sys.stderr, flush=True)
            deadline_s = time.monotonic() + OPEN_WITHIN_S
            while not page.is_watched:
                if time.monotonic() > deadline_s:
                    raise DeviceError(f"not started: no page was opened in {OPEN_WITHIN_S:g} s")
                time.sleep(0.1)
        if view.stop_pressed:
            raise DeviceError(f"not started: {STOP_REASON}")
        with (
            closing(view),
            HardwareRun(template, rig, seed, arm=arm, out=out, on_guard=view.wire_stop) as run,
        ):
            view.attach(run)
            summary = run.drive([view.take])
        view.paint(summary)
        on_end(summary)
        with suppress(KeyboardInterrupt):
            while not (options.once or summary.reason.startswith("interrupted")):
                time.sleep(1.0)
        page.server.flush()
    return summary


class HardwareView:
    """The loop only queues its ticks; a thread of its own paints them."""

    def __init__(self, page: Page, puppet: Puppet, name: str, *, armed: bool) -> None:
        self._page, self._puppet, self._name, self._armed = page, puppet, name, armed
        self._history = History({})
        self._ticks: deque[Tick] = deque(maxlen=_BACKLOG)
        self._readings: dict[str, Message] = {}
        self._verdicts: Mapping[str, Verdict] = {}
        self._now_ns = 0
        self._run: HardwareRun | None = None
        self._request_stop: Callable[[str], None] | None = None
        self._judging_due, self._charts_due = Every(0.5), Every(0.5)
        self._closed = threading.Event()
        self._painter = threading.Thread(target=self._keep_painting, name="gui", daemon=True)
        self.stop_pressed = False
        page.add_style(_STOP_STYLE)
        self._button = page.gui.add_button("STOP", color="red", icon=Icon.HAND_STOP, order=-1)
        on_user(self._button, lambda _: self._stop())
        page.add_help("STOP brakes the robot through the safety guard. It is no emergency stop.")
        page.scene.load(puppet.twin, puppet.names)
        self.paint()

    def attach(self, run: HardwareRun) -> None:
        self._history = History(run.episode.parts.perception.stages, run.episode.parts.taught)
        self._run = run
        self._painter.start()

    def wire_stop(self, request_stop: Callable[[str], None]) -> None:
        """Before any link opens, so that a press while the run is starting powers nothing."""
        self._request_stop = request_stop
        if self.stop_pressed:
            self._stop()

    def _stop(self) -> None:
        self.stop_pressed = True
        if self._request_stop is not None and not self._closed.is_set():
            self._request_stop(STOP_REASON)

    def take(self, tick: Tick) -> None:
        self._ticks.append(tick)
        if self._run is not None and self._judging_due():
            self._verdicts = self._run.verdicts()

    def close(self) -> None:
        self._closed.set()
        if self._painter.is_alive():
            self._painter.join()

    def _keep_painting(self) -> None:
        while not self._closed.wait(_FRAME_S):
            self.paint()

    def paint(self, summary: Summary | None = None) -> None:
        page = self._page
        while self._ticks:
            tick = self._ticks.popleft()
            self._now_ns = tick.now_ns
            self._history.take(tick, {})
            for name, readings in tick.inbox.items():
                if readings and name in self._puppet.devices:
                    self._readings[name] = readings[-1]
        if self._run is not None and summary is None and not page.is_watched:
            return
        self._button.disabled = summary is not None
        page.show_status(self._status(summary))
        with page.server.atomic():
            page.scene.place(self._puppet.poses(self._readings), visible=bool(self._readings))
        for camera in page.cameras:
            show_camera(page, self._history, camera, self._now_ns)
        if summary or self._charts_due():
            show_recent_signals(page, self._history, to_s(self._now_ns), truth=False)

    def _status(self, summary: Summary | None) -> Status:
        guard = self._history.guard
        badge: tuple[str, Tone] = ("armed", "bad") if self._armed else ("shadow", "busy")
        if summary is not None:
            badge = verdict_badge(summary)
        elif self._run is None:
            badge = "connecting", "idle"
        else:
            badge = guard_badge(guard) or badge
        return Status(
            title=self._name,
            subtitle="hardware, as measured" + ("" if self._armed else " · no command is sent"),
            time_s=to_s(self._now_ns),
            state=self._history.state,
            badge=badge,
            note=(summary.failure if summary else guard and guard.reason) or "",
            verdicts=summary.requirements if summary else self._verdicts,
            final=summary is not None,
        )
