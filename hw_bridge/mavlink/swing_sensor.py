"""The Cardan joint's angle sensor, which reports in a DEBUG_VECT that docs/mavlink.md defines."""

import math

import numpy as np

from ...core.errors import DeviceError
from ...core.messages import SwingState
from .dialect import Packet, mav
from .link import SILENT_S, MavlinkDriver
from .settings import SwingSensorSettings
from .timeline import Series

NAME = "SWING"
VERSION = 1
_ASK_EVERY_S = 0.5


class MavlinkSwingSensor(MavlinkDriver):
    def __init__(self, settings: SwingSensorSettings) -> None:
        super().__init__(settings)
        self._zero_rad = np.radians(settings.calibration.zero_deg)
        self._angles = Series(self._period_ns)

    def connect(self) -> None:
        super().connect()
        for _ in range(round(SILENT_S / _ASK_EVERY_S)):
            self._stream(mav.MAVLINK_MSG_ID_DEBUG_VECT, self.settings.rate_hz)
            if self.alive.wait(_ASK_EVERY_S) or self.fault:
                return
        system, component = self._target
        raise DeviceError(
            f"the angle sensor is missing: no valid DEBUG_VECT named {NAME} from system {system}, "
            f"component {component}, on {self.settings.address}"
        )

    def _take(self, packet: Packet, arrived_ns: int) -> bool:
        if packet.get_type() != "DEBUG_VECT" or packet.name != NAME or packet.z == 0:
            return False
        if packet.z != VERSION:
            raise DeviceError(f"it sends {NAME} in version {packet.z:g}; Twinyard reads {VERSION}")
        if max(abs(packet.x), abs(packet.y)) > math.pi:
            raise DeviceError(f"its angles ({packet.x:g}, {packet.y:g}) are not in radians")
        stamp_ns = 1000 * packet.time_usec
        self._clock.note(stamp_ns, arrived_ns)
        if self._angles.add(stamp_ns, (packet.x, packet.y)):
            self._announce(stamp_ns, arrived_ns)
        return True

    def _sample(self, stamp_ns: int, captured_ns: int, delivered_ns: int) -> SwingState | None:
        if (angles := self._angles.at(stamp_ns)) is None:
            return None
        angles_rad = (angles - self._zero_rad) * (1, -1)  # The wire's second axis points right.
        return SwingState(captured_ns=captured_ns, delivered_ns=delivered_ns, angles_rad=angles_rad)
