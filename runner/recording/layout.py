"""The topics of a recording, and the schemas of those that hold no dataclass of ours."""

from dataclasses import dataclass
from typing import Any

from ...core.clock import NS_PER_S

VERSION = 1
FILE_NAME = "run.mcap"
METADATA = "twinyard"

READING = "/reading/"  # From a device, a stage or the guard.
IMAGE = "/image/"  # The pixels of the reading before it.
COMMAND = "/command/"
SIGNAL = "/signal/"
TRUE_SIGNAL = "/true_signal/"  # From the scorers.
STATE = "/state"
TICK = "/tick"  # Closes each period: what came since the last one belongs to it.
TRUTH = "/truth/"
TRANSFORMS = "/tf"
WORLD_FRAME = "world"


@dataclass(frozen=True, kw_only=True)
class MissionState:
    """The parts of a decision that seldom change, recorded when they do."""

    state: str
    stages: frozenset[str]
    finished: bool
    failure: str | None


def timestamp(time_ns: int) -> dict[str, int]:
    seconds, nanoseconds = divmod(time_ns, NS_PER_S)
    return {"sec": seconds, "nsec": nanoseconds}


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


_NUMBER, _INTEGER, _TEXT = {"type": "number"}, {"type": "integer"}, {"type": "string"}
_NUMBERS = {"type": "array", "items": _NUMBER}
_TIME = {"title": "time", **_object(sec=_INTEGER, nsec=_INTEGER)}

TICK_SCHEMA = {"title": "Tick", **_object(index=_INTEGER)}
TRUTH_SCHEMA = {"title": "Truth", **_object(position=_NUMBERS, quaternion_xyzw=_NUMBERS)}
IMAGE_SCHEMA = {
    "title": "foxglove.CompressedImage",
    **_object(
        timestamp=_TIME,
        frame_id=_TEXT,
        data={"type": "string", "contentEncoding": "base64"},
        format=_TEXT,
    ),
}
_TRANSFORM = _object(
    timestamp=_TIME,
    parent_frame_id=_TEXT,
    child_frame_id=_TEXT,
    translation=_object(x=_NUMBER, y=_NUMBER, z=_NUMBER),
    rotation=_object(x=_NUMBER, y=_NUMBER, z=_NUMBER, w=_NUMBER),
)
TRANSFORMS_SCHEMA = {
    "title": "foxglove.FrameTransforms",
    **_object(transforms={"type": "array", "items": _TRANSFORM}),
}
