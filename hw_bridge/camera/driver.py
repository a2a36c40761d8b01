"""Cameras through `cv2.VideoCapture`, read in a thread so that the newest frame is at hand."""

import os

import cv2
import numpy as np
from cv2.typing import MatLike

from ...core.errors import DeviceError
from ...core.messages import Frame
from ..driver import Driver
from .settings import OpenCvCameraSettings

TIMEOUT_MS = 5000
# Left alone, FFmpeg studies a stream for seconds, and then hands over those old frames first.
FFMPEG_OPTIONS = "probesize;32|analyzeduration;0|fpsprobesize;0|flags;low_delay"


class OpenCvCamera(Driver):
    """Streams all the time, so that exposure has settled and a fault shows before it matters."""

    def __init__(self, settings: OpenCvCameraSettings) -> None:
        super().__init__(settings, backlog=1)
        self._settings = settings
        self._maps = undistortion_maps(settings)

    def connect(self) -> None:
        settings = self._settings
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
        settings = self._settings
        previous: MatLike | None = None
        try:
            while not self._closing.is_set():
                grabbed = capture.grab()
                captured_ns, delivered_ns = self._stamps()
                if grabbed and not self.watched and self.alive.is_set():
                    continue
                decoded, bgr = capture.retrieve() if grabbed else (False, None)
                if not decoded or bgr is None:
                    raise DeviceError(f"the stream from {settings.shown_source} has ended")
                if bgr.shape[:2] != (settings.height_px, settings.width_px):
                    raise DeviceError(
                        f"gives frames of {bgr.shape[1]} x {bgr.shape[0]}, but the rig file says "
                        f"{settings.width_px} x {settings.height_px}"
                    )
                repeated = previous is not None and np.array_equal(bgr, previous)
                previous = bgr
                if self.watched and not (repeated and settings.repeats_are_stale):
                    if self._maps is not None:
                        bgr = cv2.remap(bgr, *self._maps, cv2.INTER_LINEAR)
                    rgb = np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
                    self._deliver(
                        Frame(captured_ns=captured_ns, delivered_ns=delivered_ns, rgb=rgb)
                    )
                self.alive.set()
        finally:
            capture.release()


def undistortion_maps(settings: OpenCvCameraSettings) -> tuple[MatLike, MatLike] | None:
    lens, width, height = settings.calibration.lens, settings.width_px, settings.height_px
    if lens is None:
        return None
    (fx, fy), (cx, cy) = lens.focal_px, lens.center_px
    focal = lens.ideal_focal_px or (fx + fy) / 2
    real = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    ideal = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    distortion = np.array(lens.distortion)
    return cv2.initUndistortRectifyMap(
        real, distortion, np.eye(3), ideal, (width, height), cv2.CV_32FC1
    )
