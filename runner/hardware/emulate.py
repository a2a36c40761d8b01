"""Runs the twin in real time behind its devices' wire protocols, on loopback."""

import asyncio
import gc
import hashlib
import json
import pkgutil
import random
import shutil
import sys
import threading
import time
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...core.clock import Ticker, to_ns, to_s
from ...core.errors import InputError
from ...core.interfaces import Decision, Tick
from ...core.messages import Message
from ...core.taught_folder import save_taught
from ...core.typed_file import suggestion
from ...core.whole_file import write_whole
from ...core.yaml_file import to_yaml
from ...hw_bridge.emulator import Emulator, Network, Station
from ...hw_bridge.rig_file import VERSION, RigFile, emulated_driver
from ...scenarios.loader import Template
from ...sim.faults import FaultyRig
from ..verdict import judge, plain_metrics

HEADER = "# Written by `twinyard emulate`, which may replace it. Its ports die with the emulator.\n"
NAME = "emulator"
# The twin is computed this far ahead of what clients see, so that drawing delays no reading.
LEAD_NS = to_ns(0.03)
TRUTH_HZ = 20


class EmulatedRig:
    """Call `write_rig_file`, `run`, `summary` and `close`, in that order."""

    def __init__(
        self,
        template: Template,
        seed: int | None = None,
        *,
        delay_s: float = 0.0,
        jitter_s: float = 0.0,
        log: IO[str] | None = None,
        truth_log: IO[str] | None = None,
        options: Mapping[str, str] | None = None,
    ) -> None:
        self._template, task = template, template.task
        self._scenario = scenario = template.draw(seed)
        for index, fault in enumerate(scenario.faults):
            if fault.in_state is not None:
                cause = "an emulator cannot see the mission's state; use at_s, or --set faults=[]"
                raise InputError(template.tree.describe(("faults", index, "in_state"), cause))
        self._wiring = wiring = task.wire(scenario)
        self._taught = wiring.teach_in_simulation()
        self._twin = twin = wiring.simulation()
        self._faulty = FaultyRig(twin, scenario.faults, scenario.seed)
        self._scorers = wiring.scorers(twin)
        self._network = Network(delay_s, jitter_s, log, random.Random(scenario.seed))
        self._epoch_ns: int | None = None
        self._worst_lag_ns = 0
        self._truth_log = truth_log
        self._emulators: dict[str, Emulator] = {}
        for name, kind in task.devices.items():
            station = Station(
                name=name,
                network=self._network,
                clock=self._clock,
                rate_hz=twin.devices[name].rate_hz,
                latency_s=to_s(twin.devices[name].latency_ns + LEAD_NS),
                arm=wiring.arms.get(name),
                lens=getattr(twin.devices[name], "lens", None),
                options=options or {},
                emulators=self._emulators,
            )
            reference = emulated_driver(kind, task.drivers.get(name)).emulator_class
            self._emulators[name] = pkgutil.resolve_name(reference)(station)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._entries = {  # Sampled just after the twin's own first, as some divide by the gap.
            name: self._call(emulator.start(twin.devices[name].sample(1, 1)))
            for name, emulator in self._emulators.items()
        }

    def write_rig_file(self, path: Path) -> None:
        """With the taught data in a folder beside it. The file appears last, and whole."""
        clear_rig_file(path)
        # The same devices make the same rig, wherever the parts are and however they are lit.
        devices = hashlib.sha256(self._scenario.devices.model_dump_json().encode()).hexdigest()
        data = {
            "version": VERSION,
            "name": f"{NAME}-{self._scenario.task}-{devices[:8]}",
            "taught": taught_folder(path).name,
            "devices": self._entries,
        }
        made_on = RigFile.model_validate(data).identity
        save_taught(replace(self._taught, made_on=made_on), taught_folder(path))
        (taught_folder(path) / NAME).write_text(HEADER, encoding="utf-8")
        write_whole(path, HEADER + to_yaml(data))

    def run(self, end: threading.Event) -> None:
        twin, emulators, period_ns = self._twin, self._emulators, self._wiring.period_ns
        sys.setswitchinterval(0.001)
        gc.freeze()
        self._epoch_ns = time.monotonic_ns() - twin.now_ns
        due_ns, logging = twin.now_ns, Ticker(TRUTH_HZ)
        bodies = self._template.task.bodies_among(twin.world.handles)
        while not end.is_set():
            time.sleep(max(0.0, to_s(twin.now_ns - self._clock())))
            self._worst_lag_ns = max(self._worst_lag_ns, self._clock() - twin.now_ns)
            self._faulty.watch({name for name, emulator in emulators.items() if emulator.wanted})
            commands = {name: emulator.command(twin.now_ns) for name, emulator in emulators.items()}
            self._faulty.write({name: each for name, each in commands.items() if each is not None})
            due_ns += period_ns
            self._faulty.advance(due_ns)
            inbox = self._faulty.read()
            for name, readings in inbox.items():
                for reading in readings:
                    self._loop.call_soon_threadsafe(self._publish_when_due, name, reading)
            steered = all(emulator.steered for emulator in emulators.values())
            decision = Decision(state="emulated" if steered else "released")
            for scorer in self._scorers:
                scorer.observe(Tick(now_ns=twin.now_ns, inbox=inbox, decision=decision))
            if self._truth_log is not None and logging.fires(twin.now_ns):
                time_s = time.time() + to_s(twin.now_ns - self._clock())
                places = {name: twin.world.pose_of(name)[:3, 3].tolist() for name in bodies}
                print(json.dumps({"time_s": time_s, **places}), file=self._truth_log, flush=True)

    def act(self, line: str) -> None:
        """Do what an operator might, as `DEVICE ACTION [VALUE]...`. Any thread may call this."""
        if words := line.split():
            self._call(self._act(*words))

    def summary(self) -> dict[str, Any]:
        """From the simulator's truth. What depends on the mission's states is not known here."""
        metrics = dict.fromkeys(self._template.task.metrics)
        for scorer in self._scorers:
            metrics |= plain_metrics(scorer.metrics())
        verdicts = {
            name: judge(requirement, metrics[name], measurable=metrics[name] is not None)
            for name, requirement in self._scenario.require.items()
        }
        outcomes = {verdict.passed for verdict in verdicts.values()}
        devices = {name: emulator.report() for name, emulator in self._emulators.items()}
        return {
            "version": 1,
            "scenario": self._template.name,
            "seed": self._scenario.seed,
            "passed": False if False in outcomes else None if None in outcomes else True,
            "metrics": metrics,
            "requirements": verdicts,
            "commands_received": sum(each.get("commands_received", 0) for each in devices.values()),
            "devices": devices,
            "sim_time_s": to_s(self._twin.now_ns),
            "worst_lag_s": to_s(self._worst_lag_ns),
        }

    def close(self) -> None:
        self._call(self._hang_up())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for emulator in self._emulators.values():
            emulator.close()
        self._twin.close()

    def _clock(self) -> int:
        return 0 if self._epoch_ns is None else time.monotonic_ns() - self._epoch_ns

    def _call[Result](self, work: Coroutine[None, None, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _publish_when_due(self, name: str, reading: Message) -> None:
        wait_s = to_s(reading.delivered_ns + LEAD_NS - self._clock())
        self._loop.call_later(wait_s, self._emulators[name].publish, reading)

    async def _act(self, target: str, action: str = "", *values: str) -> None:
        device = target.partition(".")[0]
        if device not in self._emulators:
            raise InputError(f"no device {device!r} {suggestion(device, self._emulators)}")
        network = self._network
        actions: dict[str, Callable[..., None]] = {
            "cut": lambda: network.cut(target),
            "mend": lambda: network.mend(target),
            "garbage": lambda: network.garble(target),
            **self._emulators[device].actions,
        }
        if action not in actions:
            raise InputError(f"{device} has no action {action!r} {suggestion(action, actions)}")
        if len(values) == 1 and values[0] in self._taught.joints_rad:
            values = tuple(map(str, np.degrees(self._taught.joints_rad[values[0]]).tolist()))
        try:
            actions[action](*values)
        except TypeError, ValueError:
            raise InputError(f"{device} {action} cannot take {' '.join(values)!r}") from None
        network.note(target, event=action)

    async def _hang_up(self) -> None:
        self._network.close()
        await asyncio.gather(
            *asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True
        )


def taught_folder(rig_path: Path) -> Path:
    return rig_path.with_name(f"{rig_path.stem}.taught")


def clear_rig_file(path: Path) -> None:
    """Remove an earlier emulator's files, so that nobody connects by them. Refuses any others."""
    folder = taught_folder(path)
    try:
        if path.exists() and not _is_replaceable(path):
            raise InputError(f"{path}: is not an emulator's rig file; name another")
        if folder.exists() and not (folder / NAME).exists() and any(folder.iterdir()):
            raise InputError(f"{folder}: is not an emulator's taught data; name another rig file")
        path.unlink(missing_ok=True)
        if folder.exists():
            shutil.rmtree(folder)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():  # A device or a pipe looks empty too.
        return False
    with path.open("rb") as file:
        first = file.readline(200)
    return not first or first.rstrip() == HEADER.encode().rstrip()
