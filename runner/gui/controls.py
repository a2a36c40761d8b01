"""The operator's controls for a simulated run. Each posts an action to the session's loop."""

import secrets
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import viser
from viser import Icon

from ...core.arrays import Pose
from ...core.errors import InputError
from ...core.field_types import FieldType
from ...core.pose import difference, displaced, from_quaternion, pose
from ...scenarios.events import GRIPPERS, JOGS, MoveEvent, SetEvent
from ...sim.fault_settings import Fault, checked_fault
from .pacing import FLAT_OUT, SPEEDS
from .page import Every, Page, on_user
from .scene_view import ROOT, wxyz
from .session import Session
from .tuning import Tuning, methods_of

_AXES = {
    f"{sign}{axis}": size * np.eye(3)[index] + 0.0
    for index, axis in enumerate("XYZ")
    for sign, size in (("−", -1), ("+", 1))
}
# viser moves its camera with W, A, S, D, Q, E and the arrows.
_KEYS: dict[Any, str] = {"L": "+X", "J": "−X", "I": "+Y", "K": "−Y", "O": "+Z", "U": "−Z"}
_JOG_S = 0.3
_NO_TARGET = "nothing"


class Controls:
    def __init__(self, page: Page, session: Session) -> None:
        self._page, self._gui, self._session = page, page.gui, session
        self._add_transport()
        tabs = self._gui.add_tab_group()
        with tabs.add_tab("Run"):
            self._add_run()
        with tabs.add_tab("Tune"):
            settings = session.episode.events.settings
            if not session.episode.events.can_tune:
                page.add_help("This controller takes changes at the next restart.")
            self._tuning = Tuning(
                self._gui, settings, lambda *change: session.post(partial(self._tune, *change))
            )
        with tabs.add_tab("Disturb"):
            self._handle = TargetHandle(page, session)
            self._add_push()
            self._add_fault()
        if session.episode.events.can_drive:
            with tabs.add_tab("Drive"):
                self._add_drive()

    def begin(self) -> None:
        scenario = self._session.episode.scenario
        self._seed.value, self._method.value = str(scenario.seed), scenario.controller.method
        self._handle.begin()

    def refresh(self) -> None:
        session = self._session
        paused, events = session.pacer.paused, session.episode.events
        self._play.label = "Resume" if paused else "Pause"
        self._play.icon = Icon.PLAYER_PLAY if paused else Icon.PLAYER_PAUSE
        due = [each for each in events.pending if each.at_s <= session.now_s]
        if session.summary is None and not any(isinstance(each, SetEvent) for each in due):
            self._tuning.show(events.settings)
        if session.summary is None:
            self._handle.refresh(settled=not any(isinstance(each, MoveEvent) for each in due))

    def _on(self, handle: Any, action: Callable[[Any], None]) -> None:
        on_user(handle, lambda value: self._session.post(partial(action, value)))

    def _add_transport(self) -> None:
        gui = self._gui
        self._play = gui.add_button("Pause", icon=Icon.PLAYER_PAUSE, hint="Or press space")
        self._on(self._play, self._toggle)
        self._on(gui.add_command("Pause or resume", hotkey="space"), self._toggle)
        self._on(gui.add_command("Step one period", hotkey="N"), self._step)
        moves: dict[str, Callable[[Any], None]] = {
            "Step": self._step,
            "Restart": lambda _: self._restart(self._seed.value),
            "New seed": lambda _: self._restart(str(secrets.randbelow(1_000_000))),
        }
        self._on(gui.add_button_group("Run", list(moves)), lambda name: moves[name](None))

    def _toggle(self, _: Any) -> None:
        self._session.pacer.paused = not self._session.pacer.paused

    def _step(self, _: Any) -> None:
        self._session.pacer.paused = True
        self._session.step()

    def _restart(self, seed: str, method: str | None = None) -> None:
        if not (seed.strip().isdecimal() and len(seed) < 30):
            raise InputError(f"the seed should be a whole number, got {seed[:30]!r}")
        self._session.restart(int(seed), method)

    def _add_run(self) -> None:
        gui, session = self._gui, self._session
        speeds = SPEEDS | {"Flat out": FLAT_OUT}
        speed = gui.add_dropdown("Speed", list(speeds), initial_value="1×")
        self._on(speed, lambda name: session.set_speed(speeds[name]))
        self._page.add_view_choice(session.post)
        methods = methods_of(session.episode.scenario.controller)
        self._method: Any = gui.add_dropdown("Method", methods, hint="Restarts with the same seed")
        self._on(self._method, lambda method: self._restart(self._seed.value, method))
        self._seed: Any = gui.add_text("Seed", "", hint="For the next restart")
        name = gui.add_text("File", f"my-{self._page.task.name}.yaml")
        save = gui.add_button("Save as scenario", icon=Icon.DEVICE_FLOPPY, color="gray")
        self._on(save, lambda _: self._save(name.value))

    def _save(self, name: str) -> None:
        path = self._session.save(name)
        self._page.notify("Saved", f"Repeat it with: twinyard run {path}", good=True)

    def _tune(self, key: str, value: Any) -> None:
        self._session.intervene("set", key=key, value=value)
        self._tuning.accepted(key, value)

    def _add_push(self) -> None:
        gui = self._gui
        if not (bodies := self._session.episode.task.bodies):
            return
        body = gui.add_dropdown("Push", bodies)
        force = gui.add_number("Force, N", 40.0, min=0.0, max=1e5, step=0.1, hint="For 0.3 s")

        def push(axis: str) -> None:
            force_n = (force.value * _AXES[axis]).tolist()
            self._session.fire(
                {"kind": "push", "body": body.value, "force_n": force_n, "for_s": 0.3}
            )

        self._on(gui.add_button_group("Toward", list(_AXES)), push)
        gui.add_divider()

    def _add_fault(self) -> None:
        gui, task = self._gui, self._page.task
        kinds = FieldType.of(Fault).child("kind").literals
        entries = ({"device": device, "kind": kind} for device in task.devices for kind in kinds)
        faults = {f"{each['device']}: {each['kind']}": each for each in entries if self._fits(each)}
        choice = gui.add_dropdown("Fault", list(faults))
        length = gui.add_number("Lasting, s", 0.5, min=0.01, max=600.0, step=0.01)
        fire = gui.add_button("Fire fault", icon=Icon.BOLT, color="orange")
        self._on(
            fire, lambda _: self._session.fire({**faults[choice.value], "for_s": length.value})
        )

    def _fits(self, fault: dict[str, str]) -> bool:
        try:
            checked_fault({**fault, "at_s": 0}, self._page.task)
        except InputError:
            return False
        return True

    def _add_drive(self) -> None:
        gui, devices, intervene = self._gui, self._page.task.devices, self._session.intervene
        self._page.add_help("Driving pauses the mission. Keys: J L (x), K I (y), U O (z).")
        speed = gui.add_slider("Speed, mm/s", 5, 250, 5, 100, marks=())
        turning = gui.add_slider("Turn, deg/s", 1, 45, 1, 15, marks=())

        def jog(device: str, field: str, rate: Any, axis: str, _: Any = None) -> None:
            velocity = {field: (rate.value * _AXES[axis]).tolist()}
            intervene("drive", device=device, for_s=_JOG_S, **velocity)

        def grip(device: str, choice: str) -> None:
            intervene("grip", device=device, close=choice == "Close")

        driven = [name for name, kind in devices.items() if kind in JOGS]
        for name in driven:
            move = partial(jog, name, "velocity_mm_s", speed)
            self._on(gui.add_button_group(f"Move {name}", list(_AXES)), move)
            turn = partial(jog, name, "turn_deg_s", turning)
            self._on(gui.add_button_group(f"Turn {name}", list(_AXES)), turn)
            for key, axis in _KEYS.items() if name == driven[0] else ():
                self._on(gui.add_command(f"Move {name} {axis}", hotkey=key), partial(move, axis))
        for name in (name for name, kind in devices.items() if kind in GRIPPERS):
            self._on(gui.add_button_group(name, ["Open", "Close"]), partial(grip, name))
        self._on(gui.add_button("Hand back", icon=Icon.ROBOT), lambda _: intervene("hand_back"))


class TargetHandle:
    """Arrows and rings on a target. Its mount follows them, at a limited speed."""

    def __init__(self, page: Page, session: Session) -> None:
        self._page, self._session = page, session
        self._body: str | None = None
        self._gizmo: viser.TransformControlsHandle | None = None
        self._dragged: Pose | None = None
        self._dragged_s = 0.0
        self._send = Every(0.1)
        if page.task.movable:
            self._choice = page.gui.add_dropdown("Drag", [_NO_TARGET, *page.task.movable])
            on_user(self._choice, lambda body: session.post(partial(self._choose, body)))
            page.gui.add_divider()

    def begin(self) -> None:
        self._gizmo = None  # It went with the last run's scene.
        self._choose(self._body)

    def _choose(self, body: str | None) -> None:
        if self._gizmo is not None:
            self._gizmo.remove()
        self._gizmo = self._dragged = None
        self._body = body if body in self._page.task.movable else None
        if self._body is not None:
            self._goal = self._session.episode.events.handling.destination(self._body)
            self._gizmo = self._page.server.scene.add_transform_controls(
                f"{ROOT}/handle", 0.35, depth_test=False, position=self._goal[:3, 3]
            )
            self._gizmo.wxyz = wxyz(self._goal)
            self._gizmo.on_update(self._on_drag)

    async def _on_drag(self, event: viser.TransformControlsEvent) -> None:
        gizmo = event.target
        self._dragged = pose(gizmo.position, from_quaternion(gizmo.wxyz[[1, 2, 3, 0]]))
        self._dragged_s = time.monotonic()

    def refresh(self, *, settled: bool) -> None:
        if self._gizmo is None or self._body is None or not self._send():
            return
        if (dragged := self._dragged) is not None:
            step = difference(self._goal, dragged)
            by_mm, turn_deg = np.round(step[:3] * 1e3, 1) + 0.0, np.degrees(step[3:]).round(2) + 0.0
            if by_mm.any() or turn_deg.any():
                self._goal = displaced(self._goal, np.r_[by_mm / 1e3, np.radians(turn_deg)])
                move = {"body": self._body, "by_mm": by_mm.tolist(), "turn_deg": turn_deg.tolist()}
                self._session.post(partial(self._session.intervene, "move", **move))
                return
        if settled and time.monotonic() - self._dragged_s > 2.0:  # Something else may move it.
            self._dragged = None
            self._goal = self._session.episode.events.handling.destination(self._body)
            self._gizmo.position, self._gizmo.wxyz = self._goal[:3, 3], wxyz(self._goal)
