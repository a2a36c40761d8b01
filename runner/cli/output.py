"""Keeps standard output for results, so that `--json` prints one object and nothing else."""

import os
import sys
from contextlib import redirect_stdout
from typing import Any, TextIO

import typer

_reserved: list[TextIO] = []


def divert_native_output() -> None:
    """Send to standard error what C libraries such as PyBullet print, now or as they exit."""
    sys.stdout.flush()
    encoding = sys.stdout.encoding
    sys.stdout = os.fdopen(os.dup(1), "w", buffering=1, encoding=encoding, errors="replace")
    os.dup2(2, 1)


def reserve_stdout(context: typer.Context, as_json: bool) -> bool:
    """Until the command ends, `print` goes to standard error, and `print_json` to the output."""
    if as_json:
        _reserved.append(sys.stdout)
        context.call_on_close(_reserved.pop)
        context.with_resource(redirect_stdout(sys.stderr))
    return as_json


def print_json(result: Any) -> None:
    """Takes plain data, dataclasses and pydantic models. NaN and infinity become null."""
    from pydantic_core import to_json

    text = to_json(result, indent=2, inf_nan_mode="null").decode()
    print(text, file=_reserved[-1] if _reserved else sys.stdout, flush=True)
