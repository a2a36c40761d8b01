"""The options that show a run, and the call that `run` makes for them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ...scenarios.loader import Template
    from ..gui.options import GuiOptions
    from ..verdict import Summary

Gui = Annotated[bool, typer.Option("--gui", help="Watch and steer it on a page at 127.0.0.1.")]
GuiWindow = Annotated[bool, typer.Option("--gui-window", help="Show it in PyBullet's own window.")]
Port = Annotated[
    int,
    typer.Option("--port", metavar="N", min=0, max=65_000, help="The page's; or the next free."),
]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")]
Paused = Annotated[bool, typer.Option("--paused", help="Start the GUI paused.")]
Once = Annotated[
    bool, typer.Option("--once", help="Close the GUI when the run ends. --json implies it.")
]
Ghost = Annotated[
    str | None,
    typer.Option("--ghost", metavar="RUN", help="With --gui: a second run, or `reference`."),
]


def run_with_gui(
    template: Template,
    seed: int | None,
    out: Path | None,
    options: GuiOptions,
    on_end: Callable[[Summary], None],
    *,
    window: bool,
    hardware: Path | None,
    arm: bool,
) -> Summary:
    if window:
        from ..gui.window import run_in_window

        return run_in_window(template, seed, out, options, on_end)
    if hardware is not None:
        from ..gui.hardware import run_on_hardware

        return run_on_hardware(template, hardware, seed, out, options, on_end, arm=arm)
    from ..gui.live import run_in_browser

    return run_in_browser(template, seed, out, options, on_end)
