"""Teaching a drone, which serves one client: the operator's orders are flown under the guard."""

import queue
import threading
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Protocol

from ...core.errors import DeviceError, InputError
from ...core.interfaces import Controller
from ...core.messages import GUARD, GuardStatus
from ...core.taught import Taught
from ...core.taught_folder import save_taught
from ...hw_bridge.rig_file import load_rig
from ...hw_bridge.safety.remote_rig import RemoteRig
from ...scenarios.loader import Template
from .assembly import flies_to_teach, guard_setup
from .teach import claim_folder


class Flight(Controller, Protocol):
    HELP: str

    def order(self, line: str) -> None: ...

    def replies(self) -> list[str]: ...

    def taught(self, made_on: str) -> Taught: ...


def teach_by_flight(
    template: Template,
    rig: str | Path,
    orders: Iterable[str],
    say: Callable[[str], None],
    out: Path | None = None,
) -> Path:
    """Arms the rig, flies the `orders`, lands when they end, and returns the folder.

    After a safety stop or Ctrl-C, what was marked is stored before DeviceError is raised.
    """
    scenario = template.draw()
    wiring = template.task.wire(scenario)
    if not flies_to_teach(wiring):
        raise InputError(f"the task {template.task.name} is not taught by a flight")
    rig_file = load_rig(Path(rig), template.task.devices)
    folder = claim_folder(rig, rig_file, out)
    setup = guard_setup(rig_file, scenario, wiring, arm=True)
    flight: Flight = wiring.teaching_flight()  # type: ignore[attr-defined]
    cameras = {name for name, device in rig_file.devices.items() if device.on_demand}
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in orders:
            lines.put(line)
        lines.put("land")

    with closing(RemoteRig(setup, host=rig_file.guard)) as remote:
        say(flight.HELP)
        threading.Thread(target=listen, daemon=True).start()
        remote.watch(cameras)
        try:
            stop = _fly(remote, flight, lines, say, wiring.period_ns)
        except KeyboardInterrupt:
            stop = "interrupted by SIGINT"
    try:
        save_taught(flight.taught(made_on=rig_file.identity), folder)
    except InputError:
        if stop:
            raise DeviceError(f"{stop}; nothing was stored") from None
        raise
    if stop:
        raise DeviceError(f"{stop}; what had been marked is stored in {folder}")
    return folder


def _fly(
    remote: RemoteRig,
    flight: Flight,
    lines: queue.SimpleQueue[str],
    say: Callable[[str], None],
    period_ns: int,
) -> str | None:
    """Why it ended early, if it did."""
    while True:
        for line in (lines.get() for _ in range(lines.qsize())):
            try:
                flight.order(line)
            except InputError as error:
                say(f"error: {error}")
        inbox = remote.read()
        for status in inbox.get(GUARD, ()):
            if isinstance(status, GuardStatus) and status.mode in ("stopping", "stopped"):
                return status.reason
        decision = flight.step(remote.now_ns, inbox)
        for reply in flight.replies():
            say(reply)
        if decision.finished:
            return decision.failure
        remote.write(decision.commands)
        remote.advance(remote.now_ns + period_ns)
