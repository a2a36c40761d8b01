"""Starts a GUI as a user would, and opens its page in headless Chromium."""

import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

# Without the last three, Chromium contacts its maker as it starts.
_FLAGS = (
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)


@contextmanager
def served(*arguments: object, cwd: Path) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """The `twinyard` process and its page's address. It is ended as by Ctrl-C."""
    options = ("--gui", "--no-browser", "--port", "0")
    command = [sys.executable, "-m", "twinyard.runner", *map(str, arguments), *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=cwd, text=True, **pipes) as process:
        try:
            said = ""
            while not (found := re.search(r"http://127\.0\.0\.1:\d+", said)):
                if not (line := process.stderr.readline()):
                    raise RuntimeError(f"the GUI did not start:\n{said}")
                said += line
            yield process, found[0]
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(30)
            finally:
                process.kill()
                print(process.stderr.read(), end="", file=sys.stderr)


@contextmanager
def opened(url: str, width: int, height: int, *, detail: float = 1.0) -> Iterator[Page]:
    """`detail` scales the 3D view's resolution, which a computer with no GPU pays dearly for."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
        try:
            page = browser.new_page(viewport={"width": width, "height": height})
            page.set_default_timeout(60_000)
            page.goto(f"{url}/?fixedDpr={detail}")
            page.locator(".ty-clock").wait_for()
            yield page
        finally:
            browser.close()
