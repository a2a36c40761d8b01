"""Does a run hold real time with the page open? `python benchmarks/gui.py [--json]`.

Each audience watches one whole run at 1x:

  none      no page is open
  reader    a client that takes all that is sent: the cost to the loop of a browser with a GPU
  stalled   a client that has stopped reading
  chromium  headless Chromium, which with no GPU draws on the same cores as the run
"""

import argparse
import json
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import msgspec
import viser
from browser import opened
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from twinyard.runner.gui.live import LiveView
from twinyard.runner.gui.options import GuiOptions
from twinyard.runner.gui.page import Page
from twinyard.runner.gui.session import Session
from twinyard.runner.recording.reader import Recording
from twinyard.runner.run import run
from twinyard.scenarios.loader import Template, load

# viser counts a connection as a page once it has told of its camera.
_CAMERA = {
    "type": "ViewerCameraMessage",
    "wxyz": (1, 0, 0, 0),
    "position": (1, 1, 1),
    "look_at": (0, 0, 0),
    "up_direction": (0, 0, 1),
    "fov": 1.0,
    "near": 0.1,
    "far": 100.0,
    "image_height": 720,
    "image_width": 1280,
}


@contextmanager
def client(url: str, *, reading: bool) -> Iterator[None]:
    protocol = [f"viser-v{viser.__version__}"]
    options = {"subprotocols": protocol, "max_size": None, "close_timeout": 0.5, "proxy": None}
    with connect(url.replace("http", "ws"), **options) as link:
        link.send(msgspec.msgpack.encode(_CAMERA))

        def read() -> None:
            with suppress(ConnectionClosed):
                while True:
                    link.recv()

        if reading:
            threading.Thread(target=read, daemon=True).start()
        yield


AUDIENCES = {
    "none": lambda url: nullcontext(),
    "reader": lambda url: client(url, reading=True),
    "stalled": lambda url: client(url, reading=False),
    "chromium": lambda url: opened(url, 1280, 720, detail=0.5),
}


class CountingView(LiveView):
    frames = 0

    def paint(self, *, spare_time: bool) -> None:
        self.frames += 1
        super().paint(spare_time=spare_time)


def watched(template: Template, audience: str, folder: Path) -> dict[str, float]:
    with Page(template.task, GuiOptions(port=0, browser=False)) as page:
        session = Session(template, out=folder, paused=True)
        view = CountingView(page, session)
        loop = threading.Thread(target=lambda: session.drive(view, once=True), daemon=True)
        loop.start()
        with AUDIENCES[audience](page.server.url):
            time.sleep(3)
            assert page.is_watched == (audience != "none")
            view.frames, started_s, cpu_s = 0, time.perf_counter(), time.process_time()
            session.post(lambda: setattr(session.pacer, "paused", False))
            loop.join()
            wall_s, cpu_s = time.perf_counter() - started_s, time.process_time() - cpu_s
    return {
        "realtime_factor": round(session.now_s / wall_s, 3),
        "worst_lag_s": round(session.worst_lag_s, 3),
        "cores": round(cpu_s / session.now_s, 2),
        "frames_per_s": round(view.frames / wall_s, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--scenario", default="refuel")
    parser.add_argument("--audiences", nargs="+", choices=AUDIENCES, default=list(AUDIENCES))
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    template, results = load(options.scenario), {}
    with tempfile.TemporaryDirectory() as scratch:
        headless = Path(scratch, "headless")
        run(template, out=headless)
        messages = list(Recording(headless).messages())
        for audience in options.audiences:
            figures = watched(template, audience, folder := Path(scratch, audience))
            same = list(Recording(folder).messages()) == messages
            results[audience] = figures | {"same_as_headless": same}
    if options.json:
        print(json.dumps({"scenario": template.name, "cpus": os.cpu_count(), **results}, indent=2))
    else:
        for audience, figures in results.items():
            print(
                f"{audience:<9}", *(f"{name} {value}" for name, value in figures.items()), sep="  "
            )


if __name__ == "__main__":
    main()
