"""Observations of the messages that many robots share."""

from copy import copy
from functools import lru_cache

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from ...core.clock import to_s
from ...core.messages import Frame, GuardStatus, Message, Sighting
from ...sim.settings import CameraSettings
from .description import Values

OLDEST_S = 2.0  # Ages stop counting here, which is also the age of what has never come.
_FARTHEST_M = 5.0


def between(low: ArrayLike, high: ArrayLike, *shape: int) -> Box:
    """Copied from a cache, since Gymnasium's checks would take a tenth of a reset."""
    bounds = (np.full(shape or (1,), bound, np.float32).tobytes() for bound in (low, high))
    box = copy(_box(*bounds, shape or (1,)))
    box.low, box.high = box.low.copy(), box.high.copy()
    return box


@lru_cache(maxsize=256)
def _box(low: bytes, high: bytes, shape: tuple[int, ...]) -> Box:
    lows, highs = (np.frombuffer(bound, np.float32).reshape(shape) for bound in (low, high))
    return Box(lows, highs)


def _age_s(message: Message | None, now_ns: int) -> float:
    return OLDEST_S if message is None else to_s(now_ns - message.captured_ns)


class GuardSense:
    def __init__(self) -> None:
        self.spaces = {"running": between(0, 1)}
        self._running = True

    def take(self, message: Message) -> None:
        assert isinstance(message, GuardStatus)
        self._running = message.mode == "running"

    def values(self, now_ns: int) -> Values:
        return {"running": self._running}


class CameraSense:
    def __init__(self, settings: CameraSettings) -> None:
        shape = (settings.height_px, settings.width_px, 3)
        self.spaces = {"rgb": Box(0, 255, shape, np.uint8), "age_s": between(0, OLDEST_S)}
        self._frame: Frame | None = None

    def take(self, message: Message) -> None:
        assert isinstance(message, Frame)
        self._frame = message

    def values(self, now_ns: int) -> Values:
        pixels = {} if self._frame is None else {"rgb": self._frame.rgb}
        return {"age_s": _age_s(self._frame, now_ns), **pixels}


class SightingSense:
    """The last sighting that found the part. Image positions run from -1 to 1 across the frame."""

    def __init__(self, points: int, camera: CameraSettings) -> None:
        self.spaces = {
            "age_s": between(0, OLDEST_S),
            "points": between(-2, 2, points, 2),
            "goal": between(-2, 2, points, 2),
            "scores": between(0, 1, points),
            "position_m": between(-_FARTHEST_M, _FARTHEST_M, 3),
            "rotation": between(-1, 1, 3, 3),
        }
        self._half_px = np.array([camera.width_px - 1, camera.height_px - 1]) / 2
        self._found: Sighting | None = None
        self._values: dict[str, ArrayLike] = {}

    def take(self, message: Message) -> None:
        assert isinstance(message, Sighting)
        self._values["goal"] = message.goal_px / self._half_px - 1
        if not message.found or message.points_px is None:
            return
        self._found = message
        self._values["points"] = message.points_px / self._half_px - 1
        self._values["scores"] = 1.0 if message.scores is None else message.scores
        if message.X_TP is not None:
            self._values |= {"position_m": message.X_TP[:3, 3], "rotation": message.X_TP[:3, :3]}

    def values(self, now_ns: int) -> Values:
        return {"age_s": _age_s(self._found, now_ns), **self._values}
