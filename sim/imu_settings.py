"""The scenario section of an inertial unit. Light to import."""

from ..core.settings import NonNegative, Triple
from .settings import DeviceSettings, Rate


class ImuSettings(DeviceSettings):
    rate_hz: Rate = 25.0
    """Readings a second. Each is the mean since the last."""
    gyro_bias_deg_s: Triple = (0.0, 0.0, 0.0)
    """Constant through a run."""
    gyro_noise_deg_s: NonNegative = 0.05
    """The standard deviation of each reading."""
    accelerometer_bias_m_s2: Triple = (0.0, 0.0, 0.0)
    """Constant through a run."""
    accelerometer_noise_m_s2: NonNegative = 0.02
    """The standard deviation of each reading."""
