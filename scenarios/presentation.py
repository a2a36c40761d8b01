"""What a task supplies for display. Reports, videos and the GUI all draw from this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..core.arrays import Array, Image
from ..core.messages import SEEN, Detections, Message, Sighting
from ..core.taught import Taught

type Point = tuple[float, float, float]
# Draws one stage's message on an RGB frame, in place.
type Overlay = Callable[[Image, Message], None]

GOAL_RGB, FOUND_RGB, HIDDEN_RGB, BOX_RGB = (
    (0, 200, 255),
    (60, 255, 90),
    (255, 90, 70),
    (255, 210, 0),
)
_FRACTION_BITS = 4  # OpenCV draws at whole pixels unless given fixed-point positions.


@dataclass(frozen=True, kw_only=True)
class Plot:
    title: str
    unit: str
    signals: Mapping[str, tuple[str, ...]]  # By name: the label of each of its components.
    log: bool = False  # For a positive error that spans decades.


@dataclass(frozen=True, kw_only=True)
class Diagram:
    """A drawing of what was taught, such as a map, with the run so far on it."""

    title: str
    key: str  # How to read it.
    signals: tuple[str, ...]  # Those that it shows, which then get no plot of their own.
    # Takes each signal's values so far, a row for each time. Returns SVG, with all text escaped.
    draw: Callable[[Taught, Mapping[str, Array]], str]


@dataclass(frozen=True, kw_only=True)
class Viewpoint:
    """In the world, which is z-up."""

    eye: Point = (2.0, -2.0, 1.5)
    target: Point = (0.0, 0.0, 0.0)
    field_deg: float = 45.0  # Vertical.


def draw_sighting(rgb: Image, message: Message) -> None:
    """Rings mark the goal, dots the keypoints (red where hidden), and lines the error."""
    import cv2

    if not isinstance(message, Sighting):
        return
    weight = max(1, round(rgb.shape[1] / 400))
    style = {"lineType": cv2.LINE_AA, "shift": _FRACTION_BITS}
    unit = weight << _FRACTION_BITS
    goals = _fixed_point(message.goal_px)
    if message.found and message.box_px is not None:
        corner, opposite = _fixed_point(message.box_px)
        cv2.rectangle(rgb, corner, opposite, BOX_RGB, weight, **style)
    for goal in goals:
        cv2.circle(rgb, goal, 7 * unit, GOAL_RGB, 2 * weight, **style)
    if message.found and message.points_px is not None:
        scores = np.ones(len(goals)) if message.scores is None else message.scores
        for point, goal, score in zip(_fixed_point(message.points_px), goals, scores, strict=True):
            color = FOUND_RGB if score >= SEEN else HIDDEN_RGB
            cv2.line(rgb, point, goal, color, weight, **style)
            cv2.circle(rgb, point, 3 * unit, color, cv2.FILLED, **style)


def draw_detections(rgb: Image, message: Message) -> None:
    """A box, a cross at its centre and the score, for each detection."""
    import cv2

    if not isinstance(message, Detections):
        return
    for box, score in zip(message.boxes_px, message.scores, strict=True):
        corner, opposite = _fixed_point(box)
        cv2.rectangle(rgb, corner, opposite, BOX_RGB, 1, cv2.LINE_AA, _FRACTION_BITS)
        left, top, right, bottom = np.round(box).astype(int).tolist()
        cv2.drawMarker(rgb, ((left + right) // 2, (top + bottom) // 2), FOUND_RGB, markerSize=11)
        cv2.putText(rgb, f"{score:.2f}", (left, top - 4), 0, 0.4, BOX_RGB, 1, cv2.LINE_AA)


def _fixed_point(pixels: Array) -> list[list[int]]:
    bounded = np.nan_to_num(np.reshape(pixels, (-1, 2)), nan=-1e4).clip(-1e4, 1e4)
    points: list[list[int]] = np.round(bounded * 2**_FRACTION_BITS).astype(int).tolist()
    return points


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """Every part has a default, so a task that supplies none can still be shown."""

    plots: Sequence[Plot] = ()  # Of the controller's signals and the scorers' true ones.
    diagram: Diagram | None = None
    stage_cameras: Mapping[str, str] = field(default_factory=dict)
    overlay: Overlay = draw_sighting
    overlay_key: str = (
        "Blue rings are the goal, green dots the keypoints, and red dots hidden ones."
    )
    overview: Viewpoint = Viewpoint()
    follow: str | None = None  # The body that a following view keeps in its middle.
    close_up: Viewpoint = field(default_factory=Viewpoint)  # From that body, in world axes.

    def annotated(self, rgb: Image, messages: Iterable[Message]) -> Image:
        """A copy of a frame, with the results that stages made from it drawn on."""
        drawn = np.array(rgb, order="C")
        for message in messages:
            self.overlay(drawn, message)
        return drawn
