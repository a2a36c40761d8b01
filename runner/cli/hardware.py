"""`emulate`, `teach` and `example-rig`."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import InputError
from .options import AsJson, Overrides, ScenarioName, Seed
from .output import print_json

if TYPE_CHECKING:
    from ...core.interfaces import Tick
    from ...core.taught import Waypoint

app = typer.Typer()


class Firmware(StrEnum):
    px4 = "px4"
    ardupilot = "ardupilot"


def announce_guard(tick: Tick) -> None:
    """An observer that tells the operator why the robot is slow, or has paused."""
    from ...core.messages import GUARD, GuardStatus

    for status in tick.inbox.get(GUARD, ()):
        assert isinstance(status, GuardStatus)
        text = f"{status.mode}: {status.reason}" if status.reason else status.mode
        if tick.now_ns == 0 and status.speed_scale < 1:
            text += f" at {status.speed_scale:.0%} speed; timeout_s does not stretch to match"
        print(f"{tick.now_ns / 1e9:6.1f} s  guard {text}", file=sys.stderr)


def _milliseconds(name: str, text: str) -> Any:
    return typer.Option(name, metavar="MS", min=0, max=2000, help=text)


@app.command()
def emulate(
    scenario: ScenarioName,
    rig: Annotated[Path, typer.Option("--rig", metavar="FILE", help="The rig file to write.")],
    seed: Seed = None,
    overrides: Overrides = None,
    delay_ms: Annotated[int, _milliseconds("--delay-ms", "Added to every message, each way.")] = 0,
    jitter_ms: Annotated[int, _milliseconds("--jitter-ms", "A random delay, up to this, too.")] = 0,
    big_endian: Annotated[bool, typer.Option("--big-endian", help="As an FS100 is.")] = False,
    firmware: Annotated[
        Firmware, typer.Option("--firmware", help="An aircraft's autopilot.")
    ] = Firmware.px4,
    ros: Annotated[
        int, typer.Option("--ros", metavar="1|2", min=1, max=2, help="The ROS behind rosbridge.")
    ] = 1,
    tcp: Annotated[
        bool, typer.Option("--tcp", help="Serve bot_shell as `adb forward` does.")
    ] = False,
    truth: Annotated[
        Path | None, typer.Option("--truth", metavar="FILE", help="Append where each body is.")
    ] = None,
    log: Annotated[
        Path | None, typer.Option("--log", metavar="FILE", help="Append every byte received.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Serve the twin on 127.0.0.1, in real time, behind the real wire protocols, until Ctrl-C.

    Lines on standard input play the operator: `arm estop`, `arm jog home`, `up_camera freeze`.
    """
    from ...scenarios.loader import load

    template = load(scenario, overrides or ())

    from ..hardware.emulate import EmulatedRig, clear_rig_file

    if template.draw(seed).events:
        print("note: the emulator plays no events; type its actions", file=sys.stderr)
    clear_rig_file(rig)
    with ExitStack() as stack:
        try:
            log_file, truth_file = (
                stack.enter_context(path.open("a", encoding="utf-8")) if path else None
                for path in (log, truth)
            )
        except OSError as error:
            raise InputError(f"{error.filename}: cannot be written: {error.strerror}") from None
        emulated = EmulatedRig(
            template,
            seed,
            delay_s=delay_ms / 1000,
            jitter_s=jitter_ms / 1000,
            log=log_file,
            truth_log=truth_file,
            options={
                "byte_order": "big" if big_endian else "little",
                "firmware": firmware.value,
                "ros": str(ros),
                "bot_shell": "tcp" if tcp else "unix",
            },
        )
        stack.enter_context(closing(emulated))
        end = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: end.set())
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # Or a background job would be suspended.
        threading.Thread(target=_obey_input, args=(emulated.act,), daemon=True).start()
        emulated.write_rig_file(rig)
        print(f"Ready: twinyard run {scenario} --hardware {rig} --arm", file=sys.stderr)
        emulated.run(end)
        summary = emulated.summary()
    if as_json:
        print_json(summary)
    else:
        _print_truth(summary)


def _input_lines() -> Iterator[str]:
    """Not `sys.stdin`, whose lock a waiting thread would hold as the program ends."""
    with suppress(OSError), open(0, encoding="utf-8-sig", errors="replace", closefd=False) as lines:
        yield from lines


def _obey_input(act: Callable[[str], None]) -> None:
    for line in _input_lines():
        try:
            act(line)
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)


def _print_truth(summary: dict[str, Any]) -> None:
    from ..verdict import shown

    rows = {name: shown(value) for name, value in summary["metrics"].items() if value is not None}
    for name, verdict in summary["requirements"].items():
        if name in rows:
            rows[name] += f"  ({verdict.status}: {verdict.wanted})"
    for device, counts in summary["devices"].items():
        for name, value in counts.items():
            rows[f"{device}.{name}"] = value if isinstance(value, str) else shown(value)
    rows |= {key: shown(summary[key]) for key in ("sim_time_s", "worst_lag_s")}
    for name, text in rows.items():
        print(f"{name:<{max(map(len, rows))}}  {text}")


@app.command()
def teach(
    scenario: ScenarioName,
    hardware: Annotated[Path, typer.Option("--hardware", metavar="RIG", help="The rig file.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="A new folder. Default: the rig's `taught`."),
    ] = None,
    arm: Annotated[
        bool, typer.Option("--arm", help="Let a drone fly its teaching flight.")
    ] = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Store a real cell's waypoints as you jog it, or a drone's map as you direct its flight."""
    from ...scenarios.loader import load

    template = load(scenario, overrides or ())

    from ..hardware import teach as teaching
    from ..hardware.assembly import flies_to_teach
    from ..hardware.teach_flight import teach_by_flight

    flies = flies_to_teach(template.task.wire(template.draw()))
    if arm != flies:
        cause = "is taught by a flight, which needs --arm" if flies else "is taught without --arm"
        raise InputError(f"{template.task.name} {cause}")

    def say(text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def arrive(waypoint: Waypoint, problem: str | None) -> None:
        text = f"Not stored: {problem}." if problem else f"{waypoint.name}: {waypoint.instruction}"
        say(f"{text} Then press Enter.")
        if not sys.stdin.readline():
            raise InputError(f"the input ended at {waypoint.name}; nothing was stored")

    if flies:
        folder = teach_by_flight(
            template, hardware, _input_lines(), say, out, interactive=os.isatty(0)
        )
    else:
        folder = teaching.teach(template, hardware, arrive, out)
    if as_json:
        print_json({"folder": folder})
    else:
        print(f"Stored in {folder}")


@app.command("example-rig")
def example_rig(task: Annotated[str, typer.Argument(help="The task to fit.")] = "refuel") -> None:
    """Print a commented rig file to start from."""
    from ...core.typed_file import suggestion
    from ...hw_bridge.rig_file import EXAMPLES

    examples = {path.stem: path for path in sorted(EXAMPLES.glob("*.yaml"))}
    if task not in examples:
        raise InputError(f"there is no example rig for {task!r} {suggestion(task, examples)}")
    print(examples[task].read_text(encoding="utf-8"), end="")
