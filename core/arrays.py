"""Names for the arrays that cross module borders."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Pose: TypeAlias = NDArray[np.float64]  # 4 x 4 homogeneous; X_AB is the pose of B in A.
Image: TypeAlias = NDArray[np.uint8]  # Height x width x 3, RGB, sRGB-encoded.
