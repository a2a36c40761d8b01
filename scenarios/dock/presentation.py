"""How a docking run is shown."""

import numpy as np

from ...core.arrays import Array, Image
from ...core.messages import Message
from ...perception.dock.view import KEYPOINTS, DockView
from ..presentation import BOX_RGB, FOUND_RGB, GOAL_RGB, Plot, Presentation, Viewpoint

_FRACTION_BITS = 4


def draw_view(rgb: Image, message: Message) -> None:
    if not isinstance(message, DockView):
        return
    for base in message.other_bases_px:
        _outline(rgb, base, GOAL_RGB)
    for dock in message.docks_px:
        _outline(rgb, dock, BOX_RGB)
    if message.base_px is not None:
        _outline(rgb, message.base_px, FOUND_RGB)


def _outline(rgb: Image, keypoints: Array, color: tuple[int, int, int]) -> None:
    import cv2

    weight = max(1, round(rgb.shape[1] / 640))
    corners = np.round(keypoints[[0, 1, 3, 2], :2] * 2**_FRACTION_BITS).astype(np.int32)
    cv2.polylines(rgb, [corners], True, color, weight, cv2.LINE_AA, _FRACTION_BITS)
    for corner in corners.tolist():
        radius = 2 * weight << _FRACTION_BITS
        cv2.circle(rgb, corner, radius, color, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)


def _against_truth(title: str, name: str, unit: str) -> Plot:
    signals = {f"{kind}_{name}_{unit}": (kind,) for kind in ("believed", "true")}
    return Plot(title=title, unit=unit, signals=signals)


PRESENTATION = Presentation(
    plots=(
        _against_truth("Gap to the pins", "gap", "mm"),
        _against_truth("Offset from the dock's axis", "lateral", "mm"),
        _against_truth("Heading", "heading", "deg"),
        Plot(title="Neck, as calibrated", unit="deg", signals={"believed_neck_deg": ("tilt",)}),
        Plot(title="Lens, as calibrated", unit="deg", signals={"believed_field_deg": ("field",)}),
    ),
    stage_cameras={KEYPOINTS: "down_camera"},
    overlay=draw_view,
    overlay_key="Green is the robot's own base, blue another robot's, and yellow a dock.",
    overview=Viewpoint(eye=(-4.3, -2.0, 2.8), target=(-0.7, 0.0, 0.45), field_deg=38.0),
    follow="ohmni",
    close_up=Viewpoint(eye=(-0.45, -0.95, 0.6), target=(0.0, 0.0, 0.08), field_deg=38.0),
)
