"""A gyroscope and an accelerometer on a free body."""

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_s
from ...core.constants import GRAVITY
from ...core.messages import ImuReading
from ...core.pose import from_quaternion, to_rotvec
from ...core.randomness import stream
from ..bullet import bullet
from ..imu_settings import ImuSettings
from ..noise import noise_rows
from ..rig import SimDevice
from ..world import World

_UP = np.array([0.0, 0.0, GRAVITY])


class SimImu(SimDevice):
    """At the centre of mass of a body's root. A reading is the mean since the one before."""

    def __init__(self, world: World, link: str, settings: ImuSettings, seed: int) -> None:
        super().__init__(settings)
        self._body, self._client = world.handles[link].body, world.client
        bias = [*np.radians(settings.gyro_bias_deg_s), *settings.accelerometer_bias_m_s2]
        sigma = [np.radians(settings.gyro_noise_deg_s), settings.accelerometer_noise_m_s2]
        self._errors = noise_rows(stream(seed, "imu.noise"), bias, np.repeat(sigma, 3))
        self._last = (-1, *self._state())

    def sample(self, captured_ns: int, delivered_ns: int) -> ImuReading:
        last_ns, R_last, last_velocity = self._last
        R_WB, velocity = self._state()
        self._last = captured_ns, R_WB, velocity
        seconds, error = to_s(captured_ns - last_ns), next(self._errors)
        return ImuReading(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            turn_rad_s=to_rotvec(R_last.T @ R_WB) / seconds * (last_ns >= 0) + error[:3],
            acceleration_m_s2=((velocity - last_velocity) / seconds + _UP) @ R_WB + error[3:],
        )

    def _state(self) -> tuple[Array, Array]:
        xyzw = bullet.getBasePositionAndOrientation(self._body, self._client)[1]
        return from_quaternion(xyzw), np.array(bullet.getBaseVelocity(self._body, self._client)[0])
