"""The wall builder's devices and stages as a policy meets them."""

import math
from collections.abc import Sequence

import numpy as np

from ...assets.bricks.brick import COLORS
from ...assets.bricks.datasheet import TOP_SPEED_M_S, WRIST_LENS
from ...assets.bricks.kinematics import ARM
from ...assets.bricks.pattern import Slot
from ...core.arrays import Array
from ...core.messages import ArmState, Command, Frame, MagnetCommand, MagnetState, Message
from ...core.navigation_messages import Localisation, ObstacleScan
from ...hw_bridge.safety.limits import Limits
from ...perception.bricks.messages import BrickSightings
from ...perception.bricks.site_messages import MatEdges
from ...sim.settings import CameraSettings
from ..env.arm import Jaws, VelocityArm
from ..env.description import Values
from ..env.senses import CameraSense, between
from ..env.wheeled import BaseStick

_TOP_RAD_S = math.radians(120)
_FARTHEST_M = 20.0
_BRICKS, _EDGE_POINTS, _SECTORS = 8, 32, 16


def _padded(rows: object, count: int, width: int) -> Array:
    given = np.reshape(np.asarray(rows, float), (-1, width))[:count]
    return np.concatenate([given, np.zeros((count - len(given), width))])


class FieldSense:
    """Some fields of the latest message, each with its bound and shape."""

    def __init__(self, **fields: tuple[float, int]) -> None:
        self.spaces = {name: between(-bound, bound, size) for name, (bound, size) in fields.items()}
        self._values: Values = {}

    def take(self, message: Message) -> None:
        self._values = {name: getattr(message, name) for name in self.spaces}

    def values(self, now_ns: int) -> Values:
        return self._values


class Base(BaseStick):
    """With the job: each place in the wall, as its colour (from 1) and its centre's x and z."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        super().__init__(TOP_SPEED_M_S, _TOP_RAD_S, holonomic=True)
        rows = [(COLORS.index(slot.color) + 1, slot.x_m, slot.z_m) for slot in slots]
        self._wall = _padded(rows, max(_BRICKS, len(rows)), 3)
        self.spaces["wall"] = between(0, _FARTHEST_M, *self._wall.shape)

    def take(self, message: Message) -> None:
        self._values = {**vars(message), "wall": self._wall}


class FeelingArm(VelocityArm):
    def __init__(self, limits: Limits | None, period_ns: int) -> None:
        super().__init__(ARM, limits, period_ns, _TOP_RAD_S)
        self.spaces["force_n"] = between(-300, 300, 3)
        self._force_n: Array = np.zeros(3)

    def take(self, message: Message) -> None:
        assert isinstance(message, ArmState)
        super().take(message)
        self._force_n = message.force_n

    def values(self, now_ns: int) -> Values:
        return {**super().values(now_ns), "force_n": self._force_n}


class Switch:
    """An action above 0.5 turns the magnet on and one below -0.5 turns it off."""

    size = 1

    def __init__(self, period_ns: int) -> None:
        self.spaces = {"on": between(0, 1)}
        self.on = False
        self._as_jaws = Jaws(period_ns)

    def take(self, message: Message) -> None:
        assert isinstance(message, MagnetState)
        self.on = message.on

    def values(self, now_ns: int) -> Values:
        return {"on": self.on}

    def command(self, action: Array, now_ns: int) -> MagnetCommand | None:
        order = self._as_jaws.command(action, now_ns)
        return None if order is None else MagnetCommand(expires_ns=order.expires_ns, on=order.close)

    def imitate(self, command: Command | None) -> Array:
        return np.array([2.0 * command.on - 1 if isinstance(command, MagnetCommand) else 0.0])


class DepthCameraSense(CameraSense):
    def __init__(self, settings: CameraSettings) -> None:
        super().__init__(settings)
        self.spaces["depth_m"] = between(0, _FARTHEST_M, settings.height_px, settings.width_px)

    def values(self, now_ns: int) -> Values:
        depth = {"depth_m": self._frame.depth_m} if isinstance(self._frame, Frame) else {}
        return {**super().values(now_ns), **depth}


class BrickSense(FieldSense):
    """The largest bricks in the last wrist frame, in the camera's frame. Absent rows are zero."""

    def __init__(self) -> None:
        super().__init__()
        self.spaces = {
            "color": between(0, len(COLORS), _BRICKS, 1),
            "position_m": between(-_FARTHEST_M, _FARTHEST_M, _BRICKS, 3),
            "plate_axis": between(-1, 1, _BRICKS, 3),
        }

    def take(self, message: Message) -> None:
        assert isinstance(message, BrickSightings)
        rows = [
            (COLORS.index(seen.color) + 1, *seen.plate.X_CP[:3, 3], *seen.plate.X_CP[:3, 0])
            if seen.plate is not None
            else (COLORS.index(seen.color) + 1, *seen.p_C, 0, 0, 0)
            for seen in message.bricks
            if seen.p_C is not None
        ]
        columns = np.split(_padded(rows, _BRICKS, 7), [1, 4], axis=1)
        self._values = dict(zip(self.spaces, columns, strict=True))


class MatSense(FieldSense):
    """Points spread along the mat's edges, from -1 to 1 across the frame, and their normals."""

    def __init__(self) -> None:
        super().__init__()
        self.spaces = {"edges": between(-1, 1, _EDGE_POINTS, 4)}

    def take(self, message: Message) -> None:
        assert isinstance(message, MatEdges)
        points = message.points_px / (WRIST_LENS.cx, WRIST_LENS.cy) - 1
        rows = np.hstack([points, message.outward_px])[:: 1 + len(points) // _EDGE_POINTS]
        self._values = {"edges": _padded(rows, _EDGE_POINTS, 4)}


class SlamSense(FieldSense):
    def __init__(self) -> None:
        super().__init__()
        self.spaces = {"pose": between(-100, 100, 3), "lost": between(0, 1)}

    def take(self, message: Message) -> None:
        assert isinstance(message, Localisation)
        pose = (*message.position_m, message.yaw_rad)
        self._values = {"pose": pose, "lost": message.status == "lost"}


class ObstacleSense(FieldSense):
    """The nearest obstacle in each sector of the front camera's view."""

    def __init__(self) -> None:
        super().__init__()
        self.spaces = {"range_m": between(0, _FARTHEST_M, _SECTORS)}

    def take(self, message: Message) -> None:
        assert isinstance(message, ObstacleScan)
        ranges = np.where(message.hit_m > 0, message.hit_m, _FARTHEST_M)
        self._values = {"range_m": [part.min() for part in np.array_split(ranges, _SECTORS)]}
