"""Published figures of the Parrot AR.Drone 2.0 with its indoor hull.

The dynamics and delays are those identified by tum_ardrone. The lens is one unit's calibration,
from ardrone_autonomy. Mass and size are Parrot's; the inertia and the camera's place are estimates.
"""

import math

from ...core.lens import Lens
from ...core.pose import pose

MASS_KG = 0.42
INERTIA = (0.0022, 0.0029, 0.005)
HULL_M = (0.52, 0.52, 0.11)
ROTOR_OFFSET_M = 0.126  # Along x and along y.
FLIGHT_TIME_S = 720.0

TILT_LAG_S = 0.143
VELOCITY_LAG_S = 1.72
TURN_LAG_S = 0.04
CLIMB_LAG_S = 1.25
DESCENT_GAIN = 2.0  # It sinks this many times as fast as it is told to.
MOST_TILT_RAD = math.radians(12)
MOST_CLIMB_M_S = 0.6
MOST_TURN_RAD_S = math.radians(90)

COMMAND_DELAY_S = 0.1
VELOCITY_DELAY_S = 0.04  # Behind the attitude in the same reading.
VIDEO_DELAY_S = 0.075  # Likewise.

LENS_SIZE_PX = (640, 360)
FOCAL_PX = (569.88, 568.01)
CENTRE_PX = (331.40, 135.88)
DISTORTION = (-0.5266, 0.2744, 0.0211, -0.0064)
CAMERA_AHEAD_M = 0.2
X_BC = pose((CAMERA_AHEAD_M, 0, 0), ((0, 0, 1), (-1, 0, 0), (0, -1, 0)))
VIEW_DIP_RAD = math.radians(4.4)  # The middle of the image is this far below the camera's axis.


def front_lens() -> Lens:
    (width, height), (fx, fy), (cx, cy) = LENS_SIZE_PX, FOCAL_PX, CENTRE_PX
    return Lens(width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy, distortion=DISTORTION)
