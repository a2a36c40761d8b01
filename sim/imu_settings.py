"""The scenario section of an inertial unit. Light to import."""

from ..core.settings import NonNegative, Triple
from .settings import DeviceSettings, Rate


class ImuSettings(DeviceSettings):
    rate_hz: Rate = 25.0
    """Readings a second. Each is the mean since the last."""
    gyro_bias_deg_s: Triple = (0.0, 0.0, 0.0)
    gyro_noise_deg_s: NonNegative = 0.05
    accelerometer_bias_m_s2: Triple = (0.0, 0.0, 0.0)
    accelerometer_noise_m_s2: NonNegative = 0.02
