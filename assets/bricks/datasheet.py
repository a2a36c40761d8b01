"""The wall builder's published and drawn figures. Light to import.

Frames: B on the floor under the chassis, A the arm's `base_link`, T the magnet's face with z out
of it, F the front camera, and C the wrist camera.
"""

import math

from ...core.lens import Lens

# Summit-XL Steel, from Robotnik's description and controller settings. The mass is an estimate.
CHASSIS_M = (0.718, 0.578, 0.443)
DECK_M = 0.508
CHASSIS_KG = 105.0
WHEEL_RADIUS_M, WHEEL_WIDTH_M = 0.127, 0.087
WHEEL_X_M, WHEEL_Y_M = 0.2225, 0.2045
# Each wheel's x and y, and the sign of y along the axle of its lowest roller.
WHEELS = tuple((x * WHEEL_X_M, y * WHEEL_Y_M, -x * y) for x in (1, -1) for y in (1, -1))
WHEEL_SPEED_RAD_S = 27.27
TOP_SPEED_M_S, ACCELERATION_M_S2 = 1.5, 0.6
TOP_TURN_RAD_S, TURN_ACCELERATION_RAD_S2 = 3.0, 1.5
WATCHDOG_S = 0.5

# Ours. From the middle of the deck, the arm could not reach a fifth layer.
ARM_FORWARD_M = 0.2
MOST_LAYERS = 5
TOOL_M = 0.15  # From the flange to the magnet's face.
FOAM_M = 0.02
PAD_RADIUS_M = 0.058
_RING = [(0.04 * math.cos(k * math.pi / 3), 0.04 * math.sin(k * math.pi / 3)) for k in range(6)]
MAGNETS = ((0.0, 0.0), *_RING)
CAMERA_OUT_M, CAMERA_UP_M = 0.14, 0.06  # From the tool's axis, and from the first wrist's.
CAMERA_TILT_RAD = math.radians(6)  # Outward from the tool's axis, to see past a held brick.

# The D435's colour camera, with depth aligned to it.
FOCAL_PX = 306.0
WRIST_LENS = Lens(width=320, height=240, fx=FOCAL_PX, fy=FOCAL_PX, cx=159.5, cy=119.5)
FRONT_LENS = Lens(width=424, height=240, fx=FOCAL_PX, fy=FOCAL_PX, cx=211.5, cy=119.5)
