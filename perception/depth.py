"""The depth of an RGB-D frame."""

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.lens import Lens
from ..core.messages import Frame


def depth_of(frame: Frame, lens: Lens) -> NDArray[np.float32]:
    """Raises InputError unless the frame has depth, aligned to colour and of the lens's size."""
    if frame.depth_m is None:
        raise InputError("this stage needs an RGB-D camera, but a frame came without depth")
    for name, image in (("colour", frame.rgb), ("depth", frame.depth_m)):
        height, width = image.shape[:2]
        if (width, height) != (lens.width, lens.height):
            raise InputError(
                f"a frame's {name} is {width} x {height} pixels, "
                f"but the camera's lens is for {lens.width} x {lens.height}"
            )
    return frame.depth_m
