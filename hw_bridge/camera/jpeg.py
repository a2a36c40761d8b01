"""Frames as JPEG, at a quality that keeps a sensor's noise."""

import cv2

from ...core.arrays import Image

QUALITY = 95


def to_jpeg(rgb: Image) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()
