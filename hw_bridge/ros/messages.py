"""Reads rosbridge's JSON, from ROS 1 or ROS 2. Anything malformed raises one of `MALFORMED`."""

import base64
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Array, Image
from ...core.clock import NS_PER_S
from ...core.errors import InputError
from ...core.lens import Lens

type Json = Mapping[str, Any]
MALFORMED = (KeyError, TypeError, ValueError, AttributeError, OverflowError, InputError)
MAX_SIDE_PX = 4096
# By encoding: each value's type, the number of channels, and where red, green and blue are.
_COLOUR = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0, 0, 0]),
}
_DEPTH = {"16UC1": ("u2", 1e-3), "mono16": ("u2", 1e-3), "32FC1": ("f4", 1.0)}
_DEPTH_HEADER_BYTES = 12
_LENS_MODELS = {"plumb_bob": "pinhole", "equidistant": "fisheye", "": "pinhole"}


def stamp_ns(message: Json) -> int:
    stamp = message["header"]["stamp"]
    seconds, rest = ("secs", "nsecs") if "secs" in stamp else ("sec", "nanosec")
    return int(stamp[seconds]) * NS_PER_S + int(stamp[rest])


def vector(fields: Json, axes: str = "xyz") -> Array:
    values = [fields[axis] for axis in axes]
    if not all(type(value) in (int, float) and math.isfinite(value) for value in values):
        raise ValueError(f"{values} are not finite numbers")  # rosbridge sends NaN as null.
    return np.array(values, float)


def flag(message: Json) -> bool:
    if not isinstance(value := message["data"], bool):
        raise TypeError("its data is not true or false")
    return value


def yaw_rad(orientation: Json) -> float:
    x, y, z, w = vector(orientation, "xyzw").tolist()
    if not 0.9 < math.hypot(x, y, z, w) < 1.1:
        raise ValueError("its orientation is not a unit quaternion")
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def colour(message: Json) -> Image:
    if "format" in message:
        return np.asarray(_decoded(_bytes(message), colour=True), np.uint8)
    if (encoding := message["encoding"]) not in _COLOUR:
        raise ValueError(f"its encoding is {encoding}, not one of {', '.join(_COLOUR)}")
    channels, order = _COLOUR[encoding]
    return np.ascontiguousarray(_pixels(message, "u1", channels)[..., order])


def depth_m(message: Json) -> NDArray[np.float32]:
    """0 where there is none."""
    if "format" in message:
        if not message["format"].startswith("16UC1") or "rvl" in message["format"]:
            raise ValueError(f"its format is {message['format']}, not 16UC1 as a PNG")
        values, unit_m = _decoded(_bytes(message)[_DEPTH_HEADER_BYTES:], colour=False), 1e-3
        if values.dtype != np.uint16 or values.ndim != 2:
            raise ValueError("its PNG is not of 16-bit grey")
    elif (encoding := message["encoding"]) in _DEPTH:
        kind, unit_m = _DEPTH[encoding]
        values = _pixels(message, (">" if message["is_bigendian"] else "<") + kind, 1)[..., 0]
    else:
        raise ValueError(f"its encoding is {encoding}, not one of {', '.join(_DEPTH)}")
    known = np.where(np.isfinite(values) & (values > 0), values, 0)
    return known.astype(np.float32) * np.float32(unit_m)


def lens(info: Json) -> Lens:
    fx, _, cx, _, fy, cy, *_ = map(float, info["K" if "K" in info else "k"])
    terms = [float(term) for term in info["D" if "D" in info else "d"]]
    name = info["distortion_model"] if any(terms[5:]) or len(terms) < 5 else "plumb_bob"
    if name not in _LENS_MODELS:
        raise ValueError(f"its distortion model is {name}; give calibration.file instead")
    return Lens(
        width=int(info["width"]),
        height=int(info["height"]),
        fx=fx,
        fy=fy,
        cx=cx,
        cy=cy,
        distortion=tuple(terms[:5]) if any(terms) else (),
        model="fisheye" if _LENS_MODELS[name] == "fisheye" else "pinhole",
    )


def _bytes(message: Json) -> bytes:
    data = message["data"]
    return bytes(data) if isinstance(data, list) else base64.b64decode(data)


def _pixels(message: Json, kind: str, channels: int) -> NDArray[Any]:
    """Rows may be padded."""
    height, width, step = (int(message[key]) for key in ("height", "width", "step"))
    if not (0 < height <= MAX_SIDE_PX and 0 < width <= MAX_SIDE_PX):
        raise ValueError(f"its size is {width} x {height}")
    rows = np.frombuffer(_bytes(message), np.uint8).reshape(height, step)
    used = np.ascontiguousarray(rows[:, : width * channels * np.dtype(kind).itemsize])
    return used.view(kind).reshape(height, width, channels)


def _decoded(data: bytes, colour: bool) -> NDArray[Any]:
    import cv2

    try:
        how = cv2.IMREAD_COLOR_RGB if colour else cv2.IMREAD_UNCHANGED
        image = cv2.imdecode(np.frombuffer(data, np.uint8), how)
    except cv2.error:
        image = None
    if image is None:
        raise ValueError("its data is not a whole JPEG or PNG")
    return image
