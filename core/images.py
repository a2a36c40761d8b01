"""Images as 8-bit sRGB arrays: their files, and the linear light that each code stands for."""

from pathlib import Path

import numpy as np

from .arrays import Image
from .errors import InputError

_CODES = np.arange(256) / 255
LINEAR_FROM_SRGB = np.where(_CODES <= 0.04045, _CODES / 12.92, ((_CODES + 0.055) / 1.055) ** 2.4)


def read_image(path: Path) -> Image:
    try:
        return decode_image(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def decode_image(encoded: bytes, origin: str) -> Image:
    import cv2

    try:
        rgb = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR_RGB)
    except cv2.error:
        rgb = None
    if rgb is None:
        raise InputError(f"{origin}: not a whole image in a known format, such as PNG or JPEG")
    return np.asarray(rgb, np.uint8)


def write_image(path: Path, rgb: Image) -> None:
    """In the format that the path's suffix names."""
    import cv2

    path.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes())
