"""The base of camera drivers, and cameras that `cv2.VideoCapture` opens."""

import os

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from ...core.arrays import Image
from ...core.errors import DeviceError
from ...core.lens import Lens
from ...core.messages import Frame
from ..driver import Driver
from .resampling import Resampler
from .settings import CameraSettings, OpenCvCameraSettings

TIMEOUT_MS = 5000
# Left alone, FFmpeg studies a stream for seconds, and then hands over those old frames first.
FFMPEG_OPTIONS = "probesize;32|analyzeduration;0|fpsprobesize;0|flags;low_delay"


class Camera(Driver):
    """Streams all the time, so that exposure has settled and a fault shows before it matters.

    Only the newest frame is kept.
    """

    settings: CameraSettings

    def __init__(self, settings: CameraSettings) -> None:
        super().__init__(settings, backlog=1)
        self._resampler: Resampler | None = None
        self._fit(None)

    def _fit(self, reported: Lens | None) -> None:
        """The rig file's calibration comes before the one that the camera reports."""
        if self._resampler is None and (real := self.settings.measured_lens or reported):
            self._resampler = Resampler(real, self.settings.ideal_lens(real))

    def _check_size(self, height: int, width: int) -> None:
        settings = self.settings
        if (width, height) != (settings.width_px, settings.height_px):
            raise DeviceError(
                f"gives frames of {width} x {height}, but the rig file says "
                f"{settings.width_px} x {settings.height_px}"
            )

    def _show(
        self, stamps: tuple[int, int], rgb: Image, depth_m: NDArray[np.float32] | None = None
    ) -> None:
        if self._resampler is not None:
            rgb = self._resampler.colour(rgb)
            depth_m = None if depth_m is None else self._resampler.depth(depth_m)
        self._deliver(
            Frame(captured_ns=stamps[0], delivered_ns=stamps[1], rgb=rgb, depth_m=depth_m)
        )


class OpenCvCamera(Camera):
    settings: OpenCvCameraSettings

    def connect(self) -> None:
        settings = self.settings
        if settings.is_url:
            os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", FFMPEG_OPTIONS)
            options = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, TIMEOUT_MS]
            options += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_MS]
            options += [cv2.CAP_PROP_N_THREADS, 1]  # Each further thread holds back a frame.
            capture = cv2.VideoCapture(str(settings.source), cv2.CAP_FFMPEG, options)
        else:
            capture = cv2.VideoCapture(settings.source)
            # Compressed, and before the size: two raw streams do not fit on one USB 2 bus.
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width_px)
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height_px)
            capture.set(cv2.CAP_PROP_FPS, settings.rate_hz)
        if not capture.isOpened():
            raise DeviceError(f"cannot open the camera {settings.shown_source}")
        self._spawn(lambda: self._capture(capture))

    def _capture(self, capture: cv2.VideoCapture) -> None:
        settings = self.settings
        previous: MatLike | None = None
        try:
            while not self._closing.is_set():
                grabbed = capture.grab()
                stamps = self._stamps()
                if grabbed and not self.watched and self.alive.is_set():
                    continue
                decoded, bgr = capture.retrieve() if grabbed else (False, None)
                if not decoded or bgr is None:
                    raise DeviceError(f"the stream from {settings.shown_source} has ended")
                self._check_size(*bgr.shape[:2])
                repeated = previous is not None and np.array_equal(bgr, previous)
                previous = bgr
                if self.watched and not (repeated and settings.repeats_are_stale):
                    self._show(stamps, np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8))
                self.alive.set()
        finally:
            capture.release()
