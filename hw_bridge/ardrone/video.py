"""The driver of an AR.Drone 2.0's camera: H.264 frames in PaVE headers, over TCP."""

import socket
import time

import av
import cv2
import numpy as np

from ...core.arrays import Image
from ...core.errors import DeviceError
from .. import streams
from ..camera.driver import Camera
from .protocol import PaveReader, VideoPacket
from .settings import DroneCameraSettings

POLL_S = 0.2
NS_PER_MS = 1_000_000


class VideoDecoder:
    """Every frame must be fed, as each builds on the last. After a loss it waits for a keyframe."""

    def __init__(self) -> None:
        self._codec = av.CodecContext.create("h264", "r")
        self._codec.thread_count = 1  # Each further thread holds back a frame.
        self._codec.options = {"flags": "low_delay"}
        self._next: int | None = None

    def decode(self, packet: VideoPacket) -> av.VideoFrame | None:
        in_step, self._next = packet.is_keyframe or packet.number == self._next, None
        if not in_step or not packet.h264:  # An empty packet would end the stream.
            return None
        try:
            frames = self._codec.decode(av.Packet(packet.h264))
        except av.FFmpegError:
            return None
        self._next = packet.number + 1
        return frames[-1] if frames and not frames[-1].is_corrupt else None


class ArDroneCamera(Camera):
    settings: DroneCameraSettings

    def connect(self) -> None:
        self._address = f"{self.settings.host}:{self.settings.video_port}"
        link = streams.connect_tcp(self.settings.host, self.settings.video_port)
        link.settimeout(POLL_S)
        self._spawn(lambda: self._capture(link))

    def _capture(self, link: socket.socket) -> None:
        reader, decoder, newest_ms = PaveReader(), VideoDecoder(), -1
        with link:
            while not self._closing.is_set():
                # The guard judges silence, by the age of the last frame.
                data = streams.receive(link, self._address, 1 << 16)
                arrived_ns = time.monotonic_ns()
                for packet in reader.feed(data):
                    frame = decoder.decode(packet)
                    captured_ns, _ = self._stamps_from(packet.time_ms * NS_PER_MS, arrived_ns)
                    if frame is None or packet.time_ms <= newest_ms:
                        continue
                    newest_ms = packet.time_ms
                    if self.watched or not self.alive.is_set():
                        rgb = self._scaled(frame, packet)
                        if self.watched:
                            self._show((captured_ns, time.monotonic_ns()), rgb)
                        self.alive.set()

    def _scaled(self, frame: av.VideoFrame, packet: VideoPacket) -> Image:
        rgb = frame.to_ndarray(format="rgb24")[: packet.height_px, : packet.width_px]
        width, height = self.settings.width_px, self.settings.height_px
        if not rgb.size or abs(rgb.shape[0] * width / rgb.shape[1] - height) > 1:
            raise DeviceError(
                f"gives frames of {rgb.shape[1]} x {rgb.shape[0]}, which cannot be scaled to the "
                f"rig file's {width} x {height}"
            )
        return np.asarray(cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
