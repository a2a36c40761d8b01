"""Remakes docs/images/gui.png and docs/images/refuel.webp from a real run of `refuel`.

The run is stepped between screenshots, so a computer with no GPU gives the same pictures, slowly.
"""

import argparse
import io
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from browser import opened
from PIL import Image

from twinyard.runner.gui.live import LiveView
from twinyard.runner.gui.options import GuiOptions
from twinyard.runner.gui.page import Page
from twinyard.runner.gui.session import Session
from twinyard.scenarios.loader import load

SIZE, ANIMATION_SCALE = (1440, 840), 0.75
SEED, STILL_S = 3, 11.2
STEP_S, SPEED_UP, LAST_FRAME_MS = 0.2, 2, 2000

# With no GPU a frame takes seconds, so the page draws only the one that `drawOnce` asks for.
_DRAW_ON_REQUEST = """() => {
  const gl = WebGL2RenderingContext.prototype;
  let done = null;
  for (const name of ["clear", "drawArrays", "drawElements", "drawElementsInstanced"]) {
    const draw = gl[name];
    gl[name] = function (...args) {
      if (!done) return;
      queueMicrotask(() => { done?.(); done = null; });
      draw.apply(this, args);
    };
  }
  window.drawOnce = () => new Promise(resolve => { done = resolve; });
}"""


def advance(session: Session, until_s: float, reached: threading.Event) -> None:
    while session.now_s < until_s - 0.01 and session.summary is None:
        session.step()
    session.pacer.paused, session.pacer.speed = False, 1e-9  # Running, but held here.
    session.pacer.restart(session.now_s - 0.001)
    reached.set()


def screenshots(times_s: Iterable[float], detail: float) -> Iterator[Image.Image]:
    """At these times of the run, up to its end."""
    template = load("refuel")
    with (
        tempfile.TemporaryDirectory() as folder,
        Page(template.task, GuiOptions(port=0, browser=False)) as page,
    ):
        session = Session(template, SEED, Path(folder, "run"), paused=True)
        view = LiveView(page, session)
        loop = threading.Thread(target=lambda: session.drive(view, once=False), daemon=True)
        loop.start()
        with opened(page.server.url, *SIZE, detail=detail) as tab:
            # The browser's notice that it has no GPU.
            tab.add_style_tag(content=".mantine-Notification-root { display: none }")
            tab.wait_for_timeout(10_000)  # For the meshes and the light to load.
            tab.evaluate(_DRAW_ON_REQUEST)
            for time_s in times_s:
                reached = threading.Event()
                session.post(partial(advance, session, time_s, reached))
                reached.wait()
                time.sleep(0.3)  # The page's slowest part is sent four times a second.
                tab.locator(".ty-clock", has_text=f"{session.now_s:.2f} s").wait_for()
                tab.evaluate("drawOnce()")
                print(f"{session.now_s:.1f} s", end="\r", flush=True)
                yield Image.open(io.BytesIO(tab.screenshot())).convert("RGB")
                if session.summary is not None:
                    break
        session.quit()
        loop.join()


def make_still(folder: Path) -> None:
    [still] = screenshots([STILL_S], 1.0)
    still.save(folder / "gui.png", optimize=True)


def make_animation(folder: Path) -> None:
    size = round(SIZE[0] * ANIMATION_SCALE), round(SIZE[1] * ANIMATION_SCALE)
    shots = screenshots((STEP_S * n for n in range(2, 1000)), ANIMATION_SCALE)
    first, *rest = (shot.resize(size, Image.Resampling.LANCZOS) for shot in shots)
    durations = [round(1000 * STEP_S / SPEED_UP)] * len(rest) + [LAST_FRAME_MS]
    path = folder / "refuel.webp"
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0, quality=68)


def main() -> None:
    makers = {"still": make_still, "animation": make_animation}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=makers)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "images")
    options = parser.parse_args()
    for name in [options.only] if options.only else makers:
        makers[name](options.out)


if __name__ == "__main__":
    main()
