"""Fills the pages' templates. All text is escaped, and every picture is inside the page."""

import base64
import shlex
from pathlib import Path
from typing import Any

import cv2
import jinja2

from ...core.arrays import Image
from ..verdict import shown

_JPEG_QUALITY = 88


def render(template: str, **values: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"shown": shown, "jpeg": _jpeg, "command": shlex.join}
    return pages.get_template(template).render(values)


def _jpeg(rgb: Image) -> str:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    _, data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()
