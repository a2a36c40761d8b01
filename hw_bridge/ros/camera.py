"""A colour or RGB-D camera, from ROS image topics."""

import threading
import time
from collections import deque
from functools import partial

from ...core.clock import to_ns
from ...core.errors import DeviceError
from ...core.lens import Lens
from ..camera.driver import Camera
from . import messages
from .link import RosDriver, reading
from .messages import Json, stamp_ns
from .settings import RosCameraSettings

PAIRED_NS = to_ns(0.02)  # Colour and depth that are this close in time show the same view.
KEPT = 4


class RosCamera(RosDriver, Camera):
    """Frames are decoded in a thread of its own, as the event loop also carries commands."""

    settings: RosCameraSettings

    def __init__(self, settings: RosCameraSettings) -> None:
        super().__init__(settings)
        self._topics = [settings.color_topic, *filter(None, [settings.depth_topic])]
        self._recent: list[deque[tuple[int, Json]]] = [deque(maxlen=KEPT) for _ in self._topics]
        self._newest: tuple[int, list[Json]] | None = None  # When it arrived, and its messages.
        self._reported: Lens | None = None
        self._news = threading.Event()

    def connect(self) -> None:
        super().connect()
        self._fit(self._reported)
        self._spawn(self._decode)
        if not self._wait_for(self.alive.is_set, 3.0):
            raise DeviceError("the stamps of its colour and depth images never match")

    def _subscribe_all(self) -> None:
        if self.settings.info_topic and self.settings.measured_lens is None:
            self._subscribe(self.settings.info_topic, "sensor_msgs/CameraInfo", self._take_info)
        for index, topic in enumerate(self._topics):
            compressed = topic.endswith(("/compressed", "/compressedDepth"))
            kind = "sensor_msgs/CompressedImage" if compressed else "sensor_msgs/Image"
            self._subscribe(topic, kind, partial(self._take_image, index))

    def _take_info(self, message: Json) -> None:
        if self._reported is None:
            self._check_size(int(message["height"]), int(message["width"]))
            self._reported = messages.lens(message)

    def _take_image(self, index: int, message: Json) -> None:
        sent_ns = stamp_ns(message)
        self._recent[index].append((sent_ns, message))
        if all(self._recent):
            nearest = [min(each, key=lambda kept: abs(kept[0] - sent_ns)) for each in self._recent]
            if all(abs(other_ns - sent_ns) <= PAIRED_NS for other_ns, _ in nearest):
                self._newest = time.monotonic_ns(), [image for _, image in nearest]
                self._news.set()

    def _decode(self) -> None:
        while not self._closing.is_set():
            if not self._news.wait(0.1) or self._newest is None:
                continue
            self._news.clear()
            arrived_ns, (colour, *depth) = self._newest
            stamps = self._fresh_stamps(colour, arrived_ns)
            if stamps is None or (self.alive.is_set() and not self.watched):
                continue
            with reading(self._topics[0]):
                rgb = messages.colour(colour)
            with reading(self._topics[-1]):
                depth_m = messages.depth_m(depth[0]) if depth else None
            self._check_size(*rgb.shape[:2])
            if depth_m is not None and depth_m.shape != rgb.shape[:2]:
                raise DeviceError(f"{self._topics[-1]} is not aligned to colour: the sizes differ")
            if self.watched:
                self._show((stamps[0], time.monotonic_ns()), rgb, depth_m)
            self.alive.set()
