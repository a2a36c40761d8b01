"""Camera calibration files: ROS `camera_info` YAML, and OpenCV's YAML, XML and JSON."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.polynomial import polynomial

from .errors import InputError
from .lens import LARGEST, Lens
from .yaml_file import MAX_BYTES, Node, Place, parse_yaml, to_yaml

# The names that ROS, its messages and OpenCV's samples use, in lower case without underscores.
_NAMES = {
    "camera_matrix": ("cameramatrix", "k", "mtx", "intrinsicmatrix"),
    "distortion_coefficients": (
        *("distortioncoefficients", "distcoeffs", "distcoeff", "distortion", "dist", "d"),
    ),
    "image_width": ("imagewidth", "width"),
    "image_height": ("imageheight", "height"),
}
_ROS_MODELS = {
    **dict.fromkeys(("plumb_bob", "rational_polynomial", "radtan"), "pinhole"),
    **dict.fromkeys(("equidistant", "fisheye"), "fisheye"),
}
_WORST_FIT_PX = 0.5


def read_lens(path: Path, size: tuple[int, int] = (0, 0)) -> Lens:
    """`size` is the width and height for a file that states none."""
    entries = {name.lower().replace("_", ""): each for name, each in _entries(path).items()}

    def numbers(name: str, *counts: int) -> list[float]:
        node = next((entries[each] for each in _NAMES[name] if each in entries), None)
        if node is None:
            raise InputError(f"{path}: has no {name}; is it a ROS or OpenCV camera calibration?")
        try:
            values = np.ravel(np.array(node.children().get("data", node).plain(), float))
        except TypeError, ValueError:
            raise InputError(f"{node.place}: {name} should hold numbers") from None
        if len(values) not in counts or not (abs(values) <= LARGEST).all():
            wanted = " or ".join(map(str, counts))
            raise InputError(f"{node.place}: {name} should hold {wanted} finite numbers")
        return [float(each) for each in values]

    fx, skew, cx, zero, fy, cy, *last = numbers("camera_matrix", 9)
    if zero or last != [0, 0, 1] or abs(skew) > 1e-3 * abs(fx):
        raise InputError(f"{path}: camera_matrix should be [fx, 0, cx, 0, fy, cy, 0, 0, 1]")
    model = _model(entries)
    terms = numbers(
        "distortion_coefficients", *((4,) if model == "fisheye" else (0, 4, 5, 8, 12, 14))
    )
    width, height = size
    if not all(size) or entries.keys() & _NAMES["image_width"]:
        width, height = (round(numbers(name, 1)[0]) for name in ("image_width", "image_height"))
    try:
        lens = Lens(width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)
        return replace(lens, distortion=_five_terms(lens, terms), model=model)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def resized(lens: Lens, width: int, height: int) -> Lens:
    """The same view in an image of another size."""
    scale = width / lens.width
    if abs(lens.height * scale - height) > 1:
        raise InputError(
            f"a calibration of {lens.width} x {lens.height} cannot be scaled to {width} x {height}"
        )
    cx, cy = ((each + 0.5) * scale - 0.5 for each in (lens.cx, lens.cy))
    fx, fy = lens.fx * scale, lens.fy * scale
    return replace(lens, width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)


def ros_text(lens: Lens, name: str) -> str:
    """The lens as a ROS `camera_info` file, for a camera whose images are not rectified."""

    def matrix(values: Any) -> dict[str, Any]:
        rows, columns = np.shape(values)
        return {"rows": rows, "cols": columns, "data": np.ravel(values).astype(float).tolist()}

    count = 4 if lens.model == "fisheye" else 5
    return to_yaml(
        {
            "image_width": lens.width,
            "image_height": lens.height,
            "camera_name": name,
            "camera_matrix": matrix(lens.matrix),
            "distortion_model": "equidistant" if lens.model == "fisheye" else "plumb_bob",
            "distortion_coefficients": matrix([(*lens.distortion, *[0.0] * 5)[:count]]),
            "rectification_matrix": matrix(np.eye(3)),
            "projection_matrix": matrix(lens.matrix @ np.eye(3, 4)),
        }
    )


def _entries(path: Path) -> Mapping[str, Node]:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    place = Place(str(path), path.parent, 1)
    if path.suffix.lower() == ".xml":
        try:
            found = {
                each.tag: (each.findtext("data") or each.text or "").split()
                for each in ElementTree.fromstring(text[:MAX_BYTES])
            }
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InputError(f"{path}: not valid XML: {error}") from None
        words = {name: each[0] if len(each) == 1 else each for name, each in found.items()}
        return Node.of(words, replace(place, line=None)).children()
    # OpenCV's directive, tags and JSON comments are not YAML's, and `rostopic echo` ends in `---`.
    text = re.sub(rb"%YAML[: ]1\.\d|!!opencv-[\w-]+|(?m:^[ \t]*//.*)|\n---\s*\Z", b"", text)
    root = parse_yaml(text, place)
    return root.value if isinstance(root.value, dict) else {}


def _model(entries: Mapping[str, Node]) -> Any:
    if (flag := entries.get("fisheyemodel")) and str(flag.value).lower() in ("1", "true"):
        return "fisheye"
    if (stated := entries.get("distortionmodel")) is None:
        return "pinhole"
    if (model := _ROS_MODELS.get(str(stated.plain()).lower())) is None:
        raise InputError(f"{stated.place}: distortion_model should be {', '.join(_ROS_MODELS)}")
    return model


def _five_terms(lens: Lens, terms: list[float]) -> tuple[float, ...]:
    """OpenCV's rational model becomes the polynomial that matches it over the image."""
    if not any(terms[5:]):
        return tuple(terms[:5])
    if any(terms[8:]):
        raise InputError("thin-prism and tilted-sensor distortion is not supported")
    k1, k2, p1, p2, k3, k4, k5, k6 = terms[:8]
    across, down = max(lens.cx, lens.width - lens.cx), max(lens.cy, lens.height - lens.cy)
    corner = math.hypot(across / lens.fx, down / lens.fy)
    ideal = np.linspace(0, 3 * corner, 600)
    gain = polynomial.polyval(ideal**2, [1, k1, k2, k3])
    seen = ideal * gain / polynomial.polyval(ideal**2, [1, k4, k5, k6])
    inside = np.logical_and.accumulate(abs(seen) <= corner)
    powers, bend = ideal[inside, None] ** [3, 5, 7], (seen - ideal)[inside]
    fitted = np.linalg.lstsq(powers, bend)[0]
    if (miss_px := lens.fx * abs(powers @ fitted - bend).max()) > _WORST_FIT_PX:
        raise InputError(
            f"five distortion terms miss this rational model by {miss_px:.1f} px; "
            "calibrate it as a fisheye"
        )
    return fitted[0], fitted[1], p1, p2, fitted[2]
