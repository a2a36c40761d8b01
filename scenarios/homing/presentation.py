"""How a homing run is shown."""

import cv2
import numpy as np

from ...core.arrays import Array, Image
from ...core.messages import Message
from ...perception.landmarks.messages import RECOGNISER, Recognition
from ..presentation import FOUND_RGB, GOAL_RGB, HIDDEN_RGB, Diagram, Plot, Presentation, Viewpoint
from .map_drawing import draw_map


def draw_recognition(rgb: Image, message: Message) -> None:
    if not isinstance(message, Recognition):
        return
    weight = max(1, round(rgb.shape[1] / 400))

    def outline(corners: Array, colour: tuple[int, int, int], label: str = "") -> None:
        if np.isfinite(corners).all():
            points = np.round(corners.clip(-1e4, 1e4)).astype(np.int32)
            cv2.polylines(rgb, [points], True, colour, weight, cv2.LINE_AA)
            x, y = np.maximum(points[0] - (0, 4), (2, 12 * weight)).tolist()
            cv2.putText(rgb, label, (x, y), 0, 0.4 * weight, colour, weight, cv2.LINE_AA)

    for corners in () if message.unknown_px is None else message.unknown_px:
        outline(corners, HIDDEN_RGB, "unknown")
    if message.corners_px is not None and message.goal_px is not None:
        outline(message.goal_px, GOAL_RGB)
        outline(message.corners_px, FOUND_RGB, f"{message.name} {message.score:.2f}")


PRESENTATION = Presentation(
    plots=(
        Plot(title="Image error", unit="px", signals={"image_error_px": ("from the reference",)}),
        Plot(
            title="Command",
            unit="% of full scale",
            signals={"feedback_pct": ("feedback",), "feedforward_pct": ("learned",)},
        ),
        Plot(
            title="True distance", unit="mm", signals={"true_distance_mm": ("to goal",)}, log=True
        ),
        Plot(title="Learning curve", unit="px", signals={"approach_error_px": ("last approach",)}),
        Plot(
            title="Feedback's share",
            unit="%",
            signals={"approach_feedback_pct": ("last approach",)},
        ),
    ),
    diagram=Diagram(
        title="Map",
        key="Each dot is where a landmark's view was taken. Blue manoeuvres were flown and red "
        "ones given up. The yellow line is where the drone believed itself to be.",
        signals=(
            "map_position_m",
            "manoeuvre",
            "reached",
            "shut",
            "approaches",
            "approach_unseen_pct",
        ),
        draw=draw_map,
    ),
    stage_cameras={RECOGNISER: "front_camera"},
    overlay=draw_recognition,
    overlay_key="Green is the recognised landmark, blue its taught view, and red unknown.",
    overview=Viewpoint(eye=(6.3, -2.0, 14.0), target=(6.3, 3.9, 0.5), field_deg=42.0),
    follow="drone",
    close_up=Viewpoint(eye=(-0.35, -0.6, 1.9), target=(0.0, 0.0, 0.0), field_deg=50.0),
)
