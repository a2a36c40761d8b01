"""The perception stage that reports bricks, their poses, and which one is being tracked."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core.errors import DeviceError
from ...core.lens import Lens
from ...core.messages import Frame, Inbox, Request
from ..model_source import ModelSource
from .messages import BrickSightings, SeenBrick, TrackBrick
from .plate_points import surface_points
from .plate_pose import SMALLEST_PLATE_PX, PlateLocator
from .segmenter import BrickSegmenter, Instance, Segmentation
from .tracking import Track, View, thumbnail

_REMEMBERED = 16  # Frames that a request can still refer to.
_FEWER_POINTS = 6  # A brick's middle needs a sixth of the points that a plate's plane does.


class BrickStage:
    listens_to: Sequence[str] = ()

    def __init__(self, model: ModelSource, camera: str, lens: Lens, latency_ns: int) -> None:
        self.camera = camera
        self.latency_ns = latency_ns
        self._segmenter, self._locator = BrickSegmenter(model), PlateLocator(lens)
        self._views: dict[int, View] = {}
        self._request: Request | None = None
        self._track: Track | None = None

    def hear(self, readings: Inbox, request: Request | None) -> None:
        if request != self._request:
            self._request, self._track = request, None
            if isinstance(request, TrackBrick):
                view = self._views.get(request.captured_ns)
                if view and 0 <= request.index < len(view.found.instances):
                    self._track = Track(view, request.index)

    def process(self, frame: Frame) -> BrickSightings:
        height, width = frame.rgb.shape[:2]
        if (height, width) != (expected := self._locator.slopes.shape[:2]):
            raise DeviceError(
                f"{self.camera}: its frames are {width} x {height}, "
                f"but its lens is given for {expected[1]} x {expected[0]}"
            )
        small = thumbnail(frame.rgb)
        if self._track is None:
            found = self._segmenter.segment(frame.rgb)
        else:
            found = self._track.follow(self._segmenter, frame.rgb, small)
        self._views[frame.captured_ns] = View(small, found)
        if len(self._views) > _REMEMBERED:
            del self._views[next(iter(self._views))]
        return BrickSightings(
            captured_ns=frame.captured_ns,
            delivered_ns=frame.delivered_ns,
            image_px=(width, height),
            bricks=tuple(self._described(frame, found, each) for each in found.instances),
            tracked=found.tracked,
        )

    def _described(self, frame: Frame, found: Segmentation, brick: Instance) -> SeenBrick:
        top, left = corner = brick.window[0].start, brick.window[1].start
        mask = found.numbers[brick.window] == brick.number
        p_C = plate = None
        if frame.depth_m is not None:
            slopes, area = self._locator.slopes, _FEWER_POINTS * brick.area_px
            cloud = surface_points(mask, area, frame.depth_m, slopes, top, left)
            if len(cloud):
                x, y = brick.centroid_px.round().astype(int)
                p_C = np.append(slopes[y, x], 1) * np.sort(cloud[:, 2])[len(cloud) // 2]
            if brick.plate_px >= SMALLEST_PLATE_PX:
                own = mask & found.plates[brick.window]
                plate = self._locator.locate(frame.rgb, frame.depth_m, mask, own, corner)
        contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        outline = cv2.approxPolyDP(cv2.convexHull(np.concatenate(contours[0])), 1.0, True)
        return SeenBrick(
            color=brick.color,
            score=brick.score,
            box_px=brick.box_px,
            centroid_px=brick.centroid_px,
            area_px=brick.area_px,
            outline_px=outline[:, 0] + np.array((left, top), float),
            p_C=p_C,
            plate=plate,
        )
