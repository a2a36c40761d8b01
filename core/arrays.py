"""Names for the arrays that cross module borders."""

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Pose = NDArray[np.float64]  # 4 x 4 homogeneous; X_AB is the pose of B in A.
type Image = NDArray[np.uint8]  # Height x width x 3, RGB, sRGB-encoded.
