"""The `twinyard` program. Command modules import heavy libraries only inside their commands."""

import errno
import os
import signal
import sys
import time
from importlib import import_module
from types import FrameType
from typing import Annotated, NoReturn

import typer

from ...core.errors import InputError, TwinyardError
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
        _check_arguments()
        build_app()(prog_name="twinyard")
    except TwinyardError as error:
        _exit_with(str(error), error.exit_status)
    except OSError as error:
        if error.filename is not None:
            _exit_with(f"{error.filename}: {error.strerror}", InputError.exit_status)
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        sys.stdout = sys.stderr  # Or what is left in its buffer fails again at the exit.
        _exit_with(f"the output or a temporary file: {error.strerror}", InputError.exit_status)


def _check_arguments() -> None:
    """Paths go into JSON and YAML files, which hold only Unicode."""
    for argument in sys.argv[1:]:
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise InputError(f"{os.fsencode(argument)!r} is not UTF-8; rename it") from None


def _exit_with(message: str, status: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)
