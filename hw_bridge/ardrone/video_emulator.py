"""The AR.Drone's video port: a simulated camera as 360p H.264, in PaVE headers."""

import struct
from fractions import Fraction
from typing import Any

import av
import cv2
import numpy as np
from av.video.frame import PictureType

from ...core.errors import InputError
from ...core.messages import Frame, Message
from ..camera_emulator import StreamingCameraEmulator
from ..emulator import Connection, Station
from .emulator import VIDEO, reserve_ports

WIDTH, HEIGHT, CODED_HEIGHT = 640, 360, 368
KEYFRAME_EVERY = 15
# The real header's size field says 68 as often as 64.
_HEADER = struct.Struct("<4sBBHIHHHHIIBBBBQHBBBB2xI16x")


class VideoEmulator(StreamingCameraEmulator):
    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self._bytes = 0
        self._needs_keyframe = False
        self._codec = codec = av.CodecContext.create("libx264", "w")
        assert isinstance(codec, av.VideoCodecContext)
        codec.width, codec.height, codec.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        codec.time_base, codec.gop_size, codec.thread_count = Fraction(1, 30), KEYFRAME_EVERY, 1
        codec.options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "20"}
        codec.options |= {"forced-idr": "1"}

    async def start(self, first: Message) -> dict[str, Any]:
        assert isinstance(first, Frame)
        height, width = first.rgb.shape[:2]
        if abs(width * HEIGHT / WIDTH - height) > 1:
            raise InputError(f"an AR.Drone's frames are 16:9, which {width} x {height} is not")
        host = reserve_ports(self.station)
        await self.station.network.listen(f"{self.station.name}.video", self._serve, VIDEO)
        size = {"width_px": width, "height_px": height}
        return self._entry("ardrone_camera", host=host, rate_hz=self.station.rate_hz, **size)

    def publish(self, reading: Message) -> None:
        shown = self._to_show(reading)
        if not self._clients:
            return
        rgb = cv2.resize(shown.rgb, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
        yuv = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), np.uint8)
        picture = av.VideoFrame.from_ndarray(yuv, format="yuv420p")
        picture.pts = self._frames
        if self._needs_keyframe:
            picture.pict_type, self._needs_keyframe = PictureType.I, False
        for packet in self._codec.encode(picture):
            layout = [_HEADER.size, packet.size, WIDTH, CODED_HEIGHT, WIDTH, HEIGHT]
            order = [self._frames + 1, shown.captured_ns // 1_000_000, 1, 0]
            kind = [1 if packet.is_keyframe else 3, 0, self._bytes, 0, 1, 0, 0, 0, packet.size]
            self._bytes += packet.size
            self._broadcast(_HEADER.pack(b"PaVE", 2, 4, *layout, *order, *kind) + bytes(packet))

    async def _serve(self, client: Connection) -> None:
        self._needs_keyframe = True
        await self._stream_to(client)
