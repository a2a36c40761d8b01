"""A run as an H.264 video, in real time: the world, a close-up, the camera and the state."""

import math
from collections.abc import Iterator
from pathlib import Path

import av
import PIL.Image
from PIL import ImageDraw, ImageFont, ImageOps

from ...core.arrays import Image
from ...core.errors import InputError
from ...scenarios.presentation import Presentation
from ...scenarios.registry import get_task
from ..overview import Overview
from ..recording import layout
from ..recording.reader import Recording
from ..verdict import Summary
from .footage import RecordedWorld, Shot, camera_shots
from .timeline import Timeline

FRAME_RATE_HZ = 30
END_HOLD_S = 1.5  # The last picture stays, with the verdict.
WIDTH, HEIGHT = 1280, 720
# Each pane's left, top, width and height.
_MAIN, _CAMERA, _CLOSE_UP = (0, 0, 864, 628), (868, 0, 412, 312), (868, 316, 412, 312)
_BAR_TOP, _MARGIN = 694, 24
_STALE_S = 1.0  # An older frame is dimmed, so that nobody takes it for the present.
_BACKGROUND, _TEXT, _FAINT = "#141b27", "#f2f5f9", "#98a4b6"
_VERDICTS = {
    True: ("PASSED", "#4cd286"),
    False: ("FAILED", "#ff7a6b"),
    None: ("NOT JUDGED", _FAINT),
}

Pane = tuple[int, int, int, int]


def write_video(recording: Recording, path: Path) -> None:
    index_first = {"movflags": "+faststart"}  # So that a browser can play it while it loads.
    with av.open(str(path.absolute()), "w", "mp4", container_options=index_first) as container:
        stream = container.add_stream("libx264", FRAME_RATE_HZ, {"crf": "20", "preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.cctx
        codec.width, codec.height, codec.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        # Unless told, players take HD video for BT.709, and the conversion below is BT.601.
        codec.colorspace = 6
        for picture in _pictures(recording):
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())


def _pictures(recording: Recording) -> Iterator[PIL.Image.Image]:
    task = get_task(recording.task_name)
    presentation, timeline = task.presentation(), Timeline(recording, task.states)
    world, summary = RecordedWorld.of(recording), recording.summary()
    if not timeline.spans or (world is None and not next(recording.messages(layout.IMAGE), None)):
        raise InputError(f"{recording.path}: holds neither poses nor frames to make a video of")
    times_s = [
        min(index / FRAME_RATE_HZ, timeline.end_s)
        for index in range(math.ceil(timeline.end_s * FRAME_RATE_HZ) + 1)
    ]
    title = f"{summary.scenario}, seed {summary.seed}" if summary else task.name
    shots = _newest(camera_shots(recording, presentation), times_s)
    views = _world_views(world, presentation, times_s)
    for time_s, shot, panes in zip(times_s, shots, views, strict=True):
        canvas = _Canvas()
        for pane, rgb, label in panes:
            canvas.show(pane, rgb, label)
        if shot is not None:
            pane = _CAMERA if world else (0, 0, WIDTH, _MAIN[3])
            stale = time_s - shot.time_s > _STALE_S
            label = f"{shot.camera}{', last frame' if stale else ''} at {shot.time_s:.1f} s"
            canvas.show(pane, shot.rgb // 2 if stale else shot.rgb, label)
        canvas.footer(timeline, time_s, title)
        yield canvas.picture
    canvas.verdict(summary)
    yield from [canvas.picture] * round(END_HOLD_S * FRAME_RATE_HZ)


def _newest(shots: Iterator[Shot], times_s: list[float]) -> Iterator[Shot | None]:
    shown, coming = None, next(shots, None)
    for time_s in times_s:
        while coming is not None and coming.time_s <= time_s:
            shown, coming = coming, next(shots, None)
        yield shown


def _world_views(
    world: RecordedWorld | None, presentation: Presentation, times_s: list[float]
) -> Iterator[list[tuple[Pane, Image, str]]]:
    if world is None:
        yield from ([] for _ in times_s)
        return
    overview = Overview(presentation.overview, *_MAIN[2:])
    close_up = Overview(presentation.close_up, *_CLOSE_UP[2:])
    for poses in world.poses_at(times_s):
        panes = [(_MAIN, overview.draw(world.scene, poses), "simulation")]
        if presentation.follow in world.names:
            position = poses[world.names.index(presentation.follow), :3, 3]
            panes.append((_CLOSE_UP, close_up.draw(world.scene, poses, position), "close-up"))
        yield panes


class _Canvas:
    _small, _medium, _large = (ImageFont.load_default(size) for size in (15, 19, 30))

    def __init__(self) -> None:
        self.picture = PIL.Image.new("RGB", (WIDTH, HEIGHT), _BACKGROUND)
        self._pen = ImageDraw.Draw(self.picture, "RGBA")

    def show(self, pane: Pane, rgb: Image, label: str) -> None:
        left, top, width, height = pane
        image = ImageOps.contain(PIL.Image.fromarray(rgb), (width, height))
        left, top = left + (width - image.width) // 2, top + (height - image.height) // 2
        self.picture.paste(image, (left, top))
        right = left + 24 + self._pen.textlength(label, self._small)
        self._pen.rounded_rectangle((left + 8, top + 8, right, top + 32), 5, _BACKGROUND + "c0")
        self._pen.text((left + 16, top + 20), label, _TEXT, self._small, "lm")

    def footer(self, timeline: Timeline, time_s: float, title: str) -> None:
        pen, now, line = self._pen, timeline.at(time_s), _BAR_TOP - 22
        pen.rounded_rectangle((_MARGIN, line - 21, _MARGIN + 20, line - 1), 5, now.color)
        pen.text((_MARGIN + 32, line), now.state, _TEXT, self._large, "ls")
        pen.text((WIDTH - _MARGIN, line), f"{time_s:.1f} s", _TEXT, self._large, "rs")
        pen.text((WIDTH - _MARGIN - 130, line), title[-70:], _FAINT, self._medium, "rs")
        px_per_s = (WIDTH - 2 * _MARGIN) / max(timeline.end_s, 1e-3)
        for span in timeline.spans:
            for end_s, alpha in (span.end_s, "40"), (min(span.end_s, time_s), "ff"):
                if end_s > span.start_s:
                    left, right = (_MARGIN + each * px_per_s for each in (span.start_s, end_s))
                    pen.rectangle((left, _BAR_TOP, right, _BAR_TOP + 8), span.color + alpha)

    def verdict(self, summary: Summary | None) -> None:
        word, color = _VERDICTS[summary.passed if summary else None]
        cause = summary.failure or "" if summary else "the run was killed"
        bottom = _MAIN[3]
        self._pen.rectangle((0, bottom - 60, _MAIN[2] - 1, bottom - 1), _BACKGROUND + "dc")
        self._pen.text((_MARGIN, bottom - 20), word, color, self._large, "ls")
        left = 2 * _MARGIN + self._pen.textlength(word, self._large)
        short = cause if len(cause) <= 84 else cause[:81] + "..."
        self._pen.text((left, bottom - 24), short.replace("\n", " "), _TEXT, self._small, "ls")
