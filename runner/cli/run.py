"""`run`."""

import typer

from ...core.errors import InputError
from ..gui.options import DEFAULT_PORT, GuiOptions
from .gui import Gui, GuiWindow, NoBrowser, Once, Paused, Port, run_with_gui
from .hardware import announce_guard
from .options import Arm, AsJson, Hardware, Out, Overrides, ScenarioName, Seed
from .output import print_json

app = typer.Typer()


@app.command()
def run(
    scenario: ScenarioName,
    seed: Seed = None,
    overrides: Overrides = None,
    out: Out = None,
    hardware: Hardware = None,
    arm: Arm = False,
    gui: Gui = False,
    gui_window: GuiWindow = False,
    port: Port = DEFAULT_PORT,
    no_browser: NoBrowser = False,
    paused: Paused = False,
    once: Once = False,
    as_json: AsJson = False,
) -> None:
    """Run a scenario, record it, and judge it against its requirements."""
    from ...scenarios.loader import load

    if arm and hardware is None:
        raise InputError("--arm needs --hardware RIG")
    if gui_window and (gui or hardware):
        raise InputError(
            "--gui-window shows a simulation, and goes with neither --gui nor --hardware"
        )
    if paused and (hardware or not (gui or gui_window)):
        raise InputError("--paused needs a simulated run with --gui or --gui-window")
    template = load(scenario, overrides or ())
    drawn = template.draw(seed)

    from .. import run as runs  # Only now: bad input is refused before the simulator loads.
    from .display import print_summary, progress_bar

    if gui or gui_window:
        options = GuiOptions(port=port, browser=not no_browser, once=once or as_json, paused=paused)
        summary = run_with_gui(
            template,
            seed,
            out,
            options,
            print_summary,
            window=gui_window,
            hardware=hardware,
            arm=arm,
        )
        if as_json:
            print_json(summary)
        raise typer.Exit(summary.exit_status)
    try:
        with progress_bar(template, drawn) as show:
            if hardware is None:
                summary = runs.run(template, seed=seed, out=out, observers=[show])
            else:
                from ..hardware.run import HardwareRun

                with HardwareRun(template, hardware, seed, arm=arm, out=out) as started:
                    summary = started.drive([announce_guard, show])
    except runs.RunInterrupted as interruption:
        summary = interruption.summary
    if as_json:
        print_json(summary)
    else:
        print_summary(summary)
    raise typer.Exit(summary.exit_status)
