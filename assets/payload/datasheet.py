"""The F450 and its slung load, as numbers.

Mass, inertia, rotors and drag are those of RflySim's 450 mm quadrotor. The rest are estimates.
The body frame B is at the aircraft's centre of mass, with x forward, y left and z up.
"""

import math

from ...core.pose import pose

MASS_KG = 1.4
INERTIA = (0.0241, 0.0239, 0.0386)
ARM_M = 0.225
ROTOR_RADIUS_M = 0.12
THRUST_COEFFICIENT = 1.105e-5  # N / (rad/s)^2
TORQUE_PER_THRUST_M = 0.0161
ROTOR_LAG_S = 0.02
TOP_ROTOR_SPEED = 1148 - 141.4  # rad/s, at full throttle.
DRAG_COEFFICIENT = 0.055  # N / (m/s)^2
_OFFSET = ARM_M / math.sqrt(2)
# Each rotor's x and y, and the sign of the yaw torque that it makes.
ROTORS = (
    (_OFFSET, -_OFFSET, -1),
    (-_OFFSET, _OFFSET, -1),
    (_OFFSET, _OFFSET, 1),
    (-_OFFSET, -_OFFSET, 1),
)

BATTERY_WH = 74.0  # Four cells, 5 Ah.
DRIVE_EFFICIENCY = 0.7
AVIONICS_W = 12.0

PAYLOAD_KG = 0.3
CABLE_M = 1.0
PIVOT_M = 0.04  # The Cardan joint, below the centre of mass.
LOAD_DRAG_COEFFICIENT = 0.0076  # N / (m/s)^2: a cube of 0.11 m.

# The autopilot's attitude loop, e_p = de/dt + K e, as K and K_p for roll, pitch and yaw.
ATTITUDE_K, ATTITUDE_KP = (12.0, 12.0, 3.0), (20.0, 20.0, 6.0)

# The camera looks down, with the top of its image forward.
X_BC = pose((0.07, 0, -0.05), [[0, -1, 0], [-1, 0, 0], [0, 0, -1]])
FOCAL_SCALE = 0.72  # Of the image's width.
DETECTOR_WIDTH_PX = 320  # Of the frames that the detector is trained on.
