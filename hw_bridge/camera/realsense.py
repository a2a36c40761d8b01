"""An Intel RealSense through its SDK, with depth aligned to colour."""

from typing import Any

import numpy as np

from ...core.errors import DeviceError, InputError
from ...core.lens import Lens
from .driver import Camera
from .settings import RealSenseSettings

try:
    import pyrealsense2 as rs
except ImportError as error:  # It also needs the system's libusb.
    raise InputError(
        f"a RealSense needs pyrealsense2 ({error}); install Twinyard with its `realsense` extra"
    ) from None

POLL_MS = 200


def lens_of(intrinsics: Any) -> Lens:
    """Colour streams report Brown-Conrady terms, which are all zero on a D435."""
    return Lens(
        width=intrinsics.width,
        height=intrinsics.height,
        fx=intrinsics.fx,
        fy=intrinsics.fy,
        cx=intrinsics.ppx,
        cy=intrinsics.ppy,
        distortion=tuple(intrinsics.coeffs),
    )


class RealSenseCamera(Camera):
    settings: RealSenseSettings

    def connect(self) -> None:
        settings, config = self.settings, rs.config()
        rate = round(settings.rate_hz)
        config.enable_device(str(settings.serial))
        size = settings.width_px, settings.height_px
        config.enable_stream(rs.stream.color, *size, rs.format.rgb8, rate)
        config.enable_stream(rs.stream.depth, *settings.depth_px, rs.format.z16, rate)
        try:
            # The pipeline would wait 15 s for a camera that is not there.
            serials = [each.get_info(rs.camera_info.serial_number) for each in rs.context().devices]
            if settings.serial not in serials:
                raise RuntimeError(f"the cameras plugged in are: {', '.join(serials) or 'none'}")
            pipeline = rs.pipeline()
            profile = pipeline.start(config)
        except RuntimeError as error:
            raise DeviceError(
                f"cannot start the RealSense {settings.serial} at {size[0]} x {size[1]} and "
                f"{rate} Hz: {error}"
            ) from None
        self._spawn(lambda: self._capture(pipeline, profile))

    def _capture(self, pipeline: Any, profile: Any) -> None:
        try:
            colour_stream = profile.get_stream(rs.stream.color).as_video_stream_profile()
            self._fit(lens_of(colour_stream.get_intrinsics()))
            align, last = rs.align(rs.stream.color), None
            while not self._closing.is_set():
                arrived, frames = pipeline.try_wait_for_frames(POLL_MS)
                stamps = self._stamps()
                if not arrived or not frames.get_color_frame() or not frames.get_depth_frame():
                    continue  # The guard judges silence, by the age of the last frame.
                # When one stream stops, the SDK pairs its last frame with the other's new ones.
                numbers = (
                    frames.get_color_frame().frame_number,
                    frames.get_depth_frame().frame_number,
                )
                repeated = last is not None and (numbers[0] == last[0] or numbers[1] == last[1])
                last = numbers
                if self.watched and not repeated:
                    frames = align.process(frames)
                    depth = frames.get_depth_frame()
                    depth_m = np.asarray(depth.get_data()) * np.float32(depth.get_units())
                    self._show(stamps, np.array(frames.get_color_frame().get_data()), depth_m)
                self.alive.set()
        finally:
            pipeline.stop()
