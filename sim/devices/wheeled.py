"""What simulated wheeled bases share."""

from ...core.level_matrix import lifted
from ...core.messages import Message, Odometry
from ...core.pose import to_quaternion, transform
from ..bullet import bullet
from ..rig import SimDevice
from ..settings import DeviceSettings
from ..world import World


class WheeledBase(SimDevice):
    """Its odometry's frame O is where the chassis stood when the device was made."""

    def __init__(self, world: World, chassis: str, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._world, self._chassis = world, world.handles[chassis]
        self.measures = [n for n, link in world.handles.items() if link.body == self._chassis.body]
        self._X_WO = world.pose_of(chassis)

    def mirror(self, reading: Message) -> None:
        assert isinstance(reading, Odometry)
        X_WB = self._X_WO @ lifted(reading.pose)
        center = transform(X_WB, self._chassis.center_of_mass)
        bullet.resetBasePositionAndOrientation(
            self._chassis.body, center, to_quaternion(X_WB), self._world.client
        )
