"""Remakes docs/images/gui.png and docs/images/refuel.webp from one real run.

The run is stepped between screenshots, so a computer with no GPU gives the same pictures, slowly.
"""

import argparse
import io
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from browser import opened
from PIL import Image
from playwright.sync_api import Page as Tab

from twinyard.runner.gui.live import LiveView
from twinyard.runner.gui.options import GuiOptions
from twinyard.runner.gui.page import Page
from twinyard.runner.gui.session import Session
from twinyard.scenarios.loader import load

SIZE, ANIMATION_SIZE = (1440, 840), (1080, 630)
STEP_S, SPEED_UP, LAST_FRAME_MS = 0.16, 2, 2000
_DRAWN = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def frames(
    session: Session, tab: Tab, times_s: Iterator[float]
) -> Iterator[tuple[float, Image.Image]]:
    for time_s in times_s:
        reached = threading.Event()

        def advance(until_s: float = time_s, reached: threading.Event = reached) -> None:
            while session.now_s < until_s - 0.01 and session.summary is None:
                session.step()
            session.pacer.paused, session.pacer.speed = False, 1e-9  # Running, but held here.
            session.pacer.restart(session.now_s - 0.001)
            reached.set()

        session.post(advance)
        reached.wait()
        time.sleep(0.3)  # The page's slowest part is sent four times a second.
        tab.locator(".ty-clock", has_text=f"{session.now_s:.2f} s").wait_for()
        tab.evaluate(_DRAWN)
        yield time_s, Image.open(io.BytesIO(tab.screenshot())).convert("RGB")
        if session.summary is not None:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--still-s", type=float, default=11.2, help="the time of the screenshot")
    parser.add_argument("--still-only", action="store_true")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "images")
    options = parser.parse_args()
    template = load("refuel")
    with (
        tempfile.TemporaryDirectory() as folder,
        Page(template.task, GuiOptions(port=0, browser=False)) as page,
    ):
        session = Session(template, options.seed, Path(folder, "run"), paused=True)
        view = LiveView(page, session)
        loop = threading.Thread(target=lambda: session.drive(view, once=False), daemon=True)
        loop.start()
        times_s = [options.still_s] if options.still_only else [STEP_S * n for n in range(1, 400)]
        with opened(page.server.url, *SIZE) as tab:
            # The browser's notice that it has no GPU.
            tab.add_style_tag(content=".mantine-Notification-root { display: none }")
            tab.wait_for_timeout(8000)  # For the meshes to load.
            shots = dict(frames(session, tab, iter(times_s)))
        session.quit()
        loop.join()
    still = shots[min(shots, key=lambda time_s: abs(time_s - options.still_s))]
    still.save(options.out / "gui.png", optimize=True)
    if not options.still_only:
        first, *rest = (shot.resize(ANIMATION_SIZE, Image.LANCZOS) for shot in shots.values())
        durations = [round(1000 * STEP_S / SPEED_UP)] * len(rest) + [LAST_FRAME_MS]
        first.save(
            options.out / "refuel.webp",
            save_all=True,
            append_images=rest,
            duration=durations,
            loop=0,
            quality=62,
        )


if __name__ == "__main__":
    main()
