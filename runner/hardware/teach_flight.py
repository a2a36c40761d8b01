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
    *,
    interactive: bool = False,
) -> Path:
    """Arms the rig, flies the `orders`, lands when they end, and returns the folder.

    The orders behind a refused one counted on it, so they are never flown: the drone lands or, if
    `interactive`, waits for new ones. However the flight ends, what was marked is stored.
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

    def obey() -> None:
        while not lines.empty() and not refusals:
            try:
                flight.order(lines.get())
            except InputError as error:
                dropped = [lines.get() for _ in range(lines.qsize())]
                say(f"error: {error}" + ("; the orders after it are dropped" if dropped else ""))
                if not interactive:
                    refusals.append(str(error))
                if refusals or "land" in (line.strip().lower() for line in dropped):
                    flight.order("land")

    refusals: list[str] = []
    stored = "nothing was stored"
    try:
        with closing(RemoteRig(setup, host=rig_file.guard)) as remote:
            say(flight.HELP)
            threading.Thread(target=listen, daemon=True).start()
            remote.watch(cameras)
            stop = _fly(remote, flight, obey, say, wiring.period_ns)
    except KeyboardInterrupt:
        stop = "interrupted by SIGINT"
    finally:
        try:
            taught = flight.taught(made_on=rig_file.identity)
        except InputError as error:
            refusals.append(str(error))
        else:
            save_taught(taught, folder)
            stored = f"what had been marked is stored in {folder}"
    if stop:
        raise DeviceError(f"{stop}; {stored}")
    if refusals:
        raise InputError(f"{refusals[0]}; {stored}")
    return folder


def _fly(
    remote: RemoteRig,
    flight: Flight,
    obey: Callable[[], None],
    say: Callable[[str], None],
    period_ns: int,
) -> str | None:
    """Why it ended early, if it did."""
    while True:
        obey()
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
