"""How a wall-building run is shown."""

import numpy as np

from ...core.arrays import Image
from ...core.messages import Message
from ...core.navigation_messages import Localisation
from ...perception.bricks.messages import BrickSightings
from ...perception.bricks.site_messages import MatEdges
from ..presentation import BOX_RGB, FOUND_RGB, GOAL_RGB, HIDDEN_RGB, Plot, Presentation, Viewpoint

_OUTLINE_RGB = (255, 255, 255)


def draw_results(rgb: Image, message: Message) -> None:
    import cv2

    from ...assets.bricks.brick import PLATE_M
    from ...assets.bricks.datasheet import WRIST_LENS
    from ...core.pose import transform

    def outline(points_px: np.ndarray, color: tuple[int, int, int]) -> None:
        fixed = np.round(np.nan_to_num(points_px) * 16).astype(np.int32)
        cv2.polylines(rgb, [fixed], True, color, 1, cv2.LINE_AA, 4)

    def dots(points_px: np.ndarray, color: tuple[int, int, int]) -> None:
        for point in np.round(points_px).astype(int).tolist():
            cv2.circle(rgb, point, 1, color, cv2.FILLED)

    match message:
        case BrickSightings():
            corners = np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)]) * (*PLATE_M, 0) / 2
            for index, seen in enumerate(message.bricks):
                outline(seen.outline_px, BOX_RGB if index == message.tracked else _OUTLINE_RGB)
                if seen.plate is not None:
                    outline(WRIST_LENS.project(transform(seen.plate.X_CP, corners)), GOAL_RGB)
        case MatEdges():
            dots(message.points_px, FOUND_RGB)
        case Localisation():
            dots(message.points_px, FOUND_RGB)
            color = FOUND_RGB if message.status == "tracking" else HIDDEN_RGB
            cv2.putText(rgb, message.status, (6, 16), 0, 0.45, color, 1, cv2.LINE_AA)


PRESENTATION = Presentation(
    plots=(
        Plot(title="Bricks", unit="count", signals={"bricks": ("begun", "laid")}),
        Plot(title="Base velocity", unit="m/s", signals={"base_velocity_m_s": ("forward", "left")}),
        Plot(title="Base turn rate", unit="deg/s", signals={"base_turn_deg_s": ("commanded",)}),
        Plot(
            title="Upward force on the tool",
            unit="N",
            signals={"force_n": ("estimated",), "true_force_n": ("true",)},
        ),
        Plot(title="SLAM's position error", unit="mm", signals={"true_slam_error_mm": ("true",)}),
    ),
    stage_cameras={"bricks": "wrist_camera", "mat": "wrist_camera", "slam": "front_camera"},
    overlay=draw_results,
    overlay_key="White outlines are bricks, yellow the tracked one, and blue their plates' poses. "
    "Green dots are the mat's edges, and the features that SLAM matched.",
    overview=Viewpoint(eye=(1.0, -2.2, 14.0), target=(1.0, 0.0, 0.0), field_deg=70.0),
    follow="chassis",
    close_up=Viewpoint(eye=(-1.5, -1.7, 2.6), target=(0.0, 0.0, 0.45), field_deg=42.0),
)
