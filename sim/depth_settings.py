"""The scenario section of an RGB-D camera. The defaults are a RealSense D435's."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ..core.settings import Fraction, NonNegative, Number, Positive
from .settings import CameraSettings, Pixels, Rate


class DepthCameraSettings(CameraSettings):
    rate_hz: Rate = 5.0
    """Frames a second."""
    width_px: Pixels = 320
    height_px: Pixels = 240
    focal_scale: Annotated[Number, Field(ge=0.1, le=10)] = 0.956
    """The true focal length, as a multiple of the image's longer side: 306 px at 320."""
    baseline_m: Annotated[Positive, Field(le=1)] = 0.05
    """Between the two infrared imagers."""
    stereo_focal_px: Annotated[Positive, Field(le=10_000)] = 427.0
    """The imagers' focal length in the mode that they match at, here 848 x 480."""
    disparity_noise_px: Annotated[NonNegative, Field(le=5)] = 0.08
    """Depth's noise is this times z² / (`stereo_focal_px` x `baseline_m`): 3.7 mm at 1 m."""
    disparity_bias_px: Annotated[Number, Field(ge=-5, le=5)] = 0.0
    """An error of calibration. 0.1 reads 1% short at 2 m."""
    hole_share: Fraction = 0.03
    """The share of a near, plain surface that has no depth. It grows with distance."""
    min_range_m: Positive = 0.2
    max_range_m: Positive = 10.0

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.min_range_m >= self.max_range_m:
            raise ValueError("min_range_m must be less than max_range_m")
        if self.model != "pinhole":
            raise ValueError("a depth camera's model must be pinhole")
        return self
