"""The Ohmni and its dock, as numbers.

Drive, caster, mast, display and masses are those of a third party's CAD-based model. The shell,
the camera's place, the contacts and the dock are estimates: no vendor drawing is public.

Frames. B, the base: on the floor under the middle of the axle. D, the dock: on the floor midway
between the tips of its pins, with x into the wall, so that a docked robot's axes are the dock's.
"""

import math

import numpy as np

from ...core.arrays import Pose
from ...core.pose import from_rotvec, pose
from ..skeleton import Skeleton

WHEEL_RADIUS_M, WHEEL_WIDTH_M, TRACK_M = 0.076, 0.026, 0.33
CASTER_PIVOT_M, CASTER_TRAIL_M, CASTER_RADIUS_M = -0.328, 0.039, 0.038
NOSE_M = 0.06
TOP_SPEED_M_S = 0.9
WHEEL_TORQUE_NM = 1.2
ENCODER_STEP_M = 1 / 94_500
BASE_KG, MAST_KG, HEAD_KG = 5.5, 2.0, 0.5
BATTERY_WH, IDLE_W, CHARGING_W = 95.0, 12.0, 45.0

MAST_FOOT = (-0.027, 0.0, 0.084)
NECK = (-0.098, 0.0, 1.32)
CAMERA_FROM_NECK = (0.095, 0.0, -0.07)
CAMERA_TILT_RAD = math.radians(15)  # Ahead of straight down, with the neck level.
FIELD_DEG = 140.0  # Across the image's width, of the lens that the factory fits.
IMAGE_PX = (640, 480)

# The keypoints of both are the corners of a dark panel on top, which is this high on both.
DECK_M = 0.10
_CORNERS = ("front_left", "front_right", "rear_left", "rear_right")
BASE = Skeleton(name="base", keypoints=_CORNERS, limbs=((0, 1), (0, 2), (1, 3)))
# From afar the dock is only a few pixels deep, so its limbs run across it.
DOCK = Skeleton(name="dock", keypoints=_CORNERS, limbs=((0, 1), (0, 3), (1, 2)))
SKELETONS = (BASE, DOCK)
BASE_POINTS = np.array(
    [(x, s * y, DECK_M) for x, y in ((0.035, 0.125), (-0.3, 0.075)) for s in (1, -1)]
)
DOCK_POINTS = np.array([(x, s * 0.15, DECK_M) for x in (0.073, 0.187) for s in (1, -1)])

DOCK_WIDTH_M, DOCK_DEPTH_M = 0.35, 0.25
DOCK_FACE_M, WALL_M = 0.05, 0.21  # Of the housing, along D's x.
# Two sprung pins meet two pads on the nose. Width and travel give a capture of 20 mm and 5 degrees.
CONTACT_Y_M, CONTACT_Z_M = 0.08, 0.06
PAD_WIDTH_M, PIN_WIDTH_M, PIN_TRAVEL_M, PIN_FORCE_N = 0.034, 0.006, 0.015, 1.5

# The camera in the head. The top of its image is forward.
X_HC = pose(CAMERA_FROM_NECK, from_rotvec((0, -CAMERA_TILT_RAD, 0))) @ pose(
    rotation=[[0, -1, 0], [-1, 0, 0], [0, 0, -1]]
)


def head_pose(neck_rad: float) -> Pose:
    """X_BH. A positive angle raises the face, and so turns the camera ahead."""
    return pose(NECK, from_rotvec((0, -neck_rad, 0)))


def focal_px(field_deg: float, width_px: int, k1: float = 0.0) -> float:
    """Of a fisheye that sees this angle across its width."""
    half = math.radians(field_deg) / 2
    return width_px / 2 / (half * (1 + k1 * half**2))
