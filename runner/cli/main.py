"""The `twinyard` program. Command modules import heavy libraries only inside their commands."""

import os
import signal
import sys
import time
from importlib import import_module
from types import FrameType
from typing import Annotated

import typer

from ...core.errors import TwinyardError
from ..threads import THREAD_VARIABLES
from .output import divert_native_output

# Each module has a Typer `app`. One with a name becomes a group, such as `twinyard model`.
COMMAND_MODULES = (
    "scenarios",
    "run",
    "campaign",
    "regression",
    "report",
    "doctor",
    "hardware",
    "model",
    "calibrate",
    "trajectory",
)

_REPEAT_GRACE_S = 2.0


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"twinyard {version('twinyard')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """A simulation-first digital twin for vision-guided robots.

    Exit status: 0 passed, 1 failed, 2 bad input, 3 a device or safety fault.
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in COMMAND_MODULES:
        app.add_typer(import_module(f"{__package__}.{name}").app)
    return app


def _interrupt_on_signals() -> None:
    """SIGTERM acts as Ctrl-C. Supervisors often signal twice; that must not cut the clean-up."""
    last_s = -_REPEAT_GRACE_S

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal last_s
        if time.monotonic() - last_s >= _REPEAT_GRACE_S:
            last_s = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)


def main() -> None:
    for variable in THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")
    divert_native_output()
    _interrupt_on_signals()
    try:
        build_app()(prog_name="twinyard")
    except TwinyardError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
