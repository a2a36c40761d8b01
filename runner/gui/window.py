"""A simulated run in PyBullet's own window.

The window has a process of its own, since PyBullet ends the process whose window is closed or
cannot open. It mirrors the run's links; what the mouse grabs there is pulled in the run itself.
"""

import multiprocessing
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_s
from ...core.errors import InputError
from ...core.interfaces import Tick
from ...scenarios.loader import Template
from ..verdict import Summary
from .mirror import Grab, show_mirror
from .options import DEFAULTS, GuiOptions
from .session import Session

_START_S = 60.0
_GRAB_S = 0.5  # A pull outlasts the gaps between the window's frames.


def run_in_window(
    template: Template,
    seed: int | None = None,
    out: Path | None = None,
    options: GuiOptions = DEFAULTS,
    on_end: Callable[[Summary], None] = lambda summary: None,
) -> Summary:
    """Until the window is closed; with `once`, until the run ends."""
    with _window() as pipe:
        session = Session(template, seed, out, paused=options.paused, on_end=on_end)
        return session.drive(WindowView(pipe, session), once=options.once)


@contextmanager
def _window() -> Iterator[Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=show_mirror, args=(theirs,), daemon=True)
    with closing(theirs):
        process.start()
    try:
        try:
            is_open = ours.poll(_START_S) and ours.recv()
        except EOFError:
            is_open = False
        if not is_open:
            raise InputError(
                "--gui-window needs a display with OpenGL, and none could be opened; "
                "use --gui for a page in the browser, or neither to run headless"
            )
        yield ours
    finally:
        process.kill()
        process.join()
        ours.close()


class WindowView:
    """Sends poses only when the window asks, so a slow window never holds up the loop."""

    def __init__(self, pipe: Connection, session: Session) -> None:
        self._pipe, self._session = pipe, session
        self._state = ""
        self._last_grab: Grab | None = None
        self._pulled_s = -_GRAB_S

    def begin(self) -> None:
        world, task = self._session.twin.world, self._session.episode.task
        links = [link for body in world.bodies for link in body if link.colliders]
        self._names = [link.name for link in links]
        self._mounts = {
            link.name: body[0].name
            for body in world.bodies
            for link in body
            if body[0].name in task.movable
        }
        self._poses = self._link_poses()
        shapes = [replace(link, joint=None, visuals=(), center_of_mass=(0, 0, 0)) for link in links]
        with self._quitting_if_closed():
            self._pipe.send((shapes, self._poses, task.presentation().overview))
            self._pipe.poll(_START_S)
        print("Drag a body with the mouse. Space pauses, N steps.", file=sys.stderr, flush=True)

    def take(self, tick: Tick) -> None:
        if tick.decision.state != self._state:
            self._state = tick.decision.state
            print(f"{to_s(tick.now_ns):6.1f} s  {self._state}", file=sys.stderr)

    def complain(self, cause: str) -> None:
        print(f"not done: {cause}", file=sys.stderr)

    def paint(self, *, spare_time: bool) -> None:
        session = self._session
        if session.summary is None:
            self._poses = self._link_poses()
        with self._quitting_if_closed():
            if not self._pipe.poll():
                return
            grab, keys = self._pipe.recv()
            self._pipe.send(self._poses)
            if " " in keys or "n" in keys:
                session.pacer.paused = "n" in keys or not session.pacer.paused
            if "n" in keys:
                session.post(session.step)
            if grab is not None and session.summary is None:
                self._follow(grab)
            self._last_grab = grab

    def _follow(self, grab: Grab) -> None:
        session, last = self._session, self._last_grab
        if grab.link in self._mounts:  # A spring would not move its stiff mount.
            start = last.goal_W if last and last.start_W == grab.start_W else grab.start_W
            by_mm = np.round(1e3 * np.subtract(grab.goal_W, start), 2).tolist()
            if any(by_mm):
                session.post(
                    partial(session.intervene, "move", body=self._mounts[grab.link], by_mm=by_mm)
                )
        elif grab != last or session.now_s - self._pulled_s > _GRAB_S / 2:
            self._pulled_s = session.now_s
            pull = {"link": grab.link, "point_m": grab.p_L, "toward_m": grab.goal_W}
            session.post(partial(session.intervene, "pull", for_s=_GRAB_S, **pull))

    def _link_poses(self) -> Array:
        return np.array([self._session.twin.world.pose_of(name) for name in self._names])

    @contextmanager
    def _quitting_if_closed(self) -> Iterator[None]:
        try:
            yield
        except EOFError, OSError:
            self._session.quit()
