"""The Ohmni's drive and its battery."""

import cmath

import numpy as np

from ...assets.dock import datasheet as sheet
from ...assets.dock.ohmni import WHEELS
from ...core.clock import to_s
from ...core.level_pose import LevelPose, wrapped
from ...core.messages import BaseVelocity, BatteryState, Command, Odometry
from ..bullet import bullet
from ..devices.wheeled import WheeledBase
from ..joints import Joints
from ..rig import SimDevice
from ..world import World
from .body import Touch
from .settings import BaseSettings, BatterySettings, DockWorld

_TOP_WHEEL_RAD_S = sheet.TOP_SPEED_M_S / sheet.WHEEL_RADIUS_M
_COASTING_NM = 0.08  # The friction of an unpowered wheel's gears.


class DifferentialBase(WheeledBase):
    """Two speed-controlled wheels of limited torque. Odometry counts their encoders' steps."""

    def __init__(self, world: World, settings: BaseSettings) -> None:
        super().__init__(world, "ohmni", settings)
        self._wheels = Joints(world, WHEELS)
        self._indices = [world.handles[name].index for name in WHEELS]
        self._closing = world.step_s / (world.step_s + settings.motor_lag_s)
        self._wanted, self._expires_ns = (0.0, 0.0), -1
        self._speeds = (0.0, 0.0)
        self._X_OB = LevelPose()
        self._counted: tuple[int, tuple[float, ...]] | None = None

    def sample(self, captured_ns: int, delivered_ns: int) -> Odometry:
        steps = (a * sheet.WHEEL_RADIUS_M / sheet.ENCODER_STEP_M for a in self._wheels.positions())
        travels = tuple(round(step) * sheet.ENCODER_STEP_M for step in steps)
        last_ns, last = self._counted or (captured_ns - 1, travels)
        self._counted = captured_ns, travels
        left, right = travels[0] - last[0], travels[1] - last[1]
        forward, turn = (left + right) / 2, (right - left) / sheet.TRACK_M
        X_OB = self._X_OB = self._X_OB @ LevelPose(cmath.rect(forward, turn / 2), 0.0, turn)
        elapsed_s = to_s(captured_ns - last_ns)
        return Odometry(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            position_m=np.array([X_OB.xy.real, X_OB.xy.imag]),
            yaw_rad=wrapped(X_OB.yaw),
            velocity_m_s=np.array([forward / elapsed_s, 0.0]),
            turn_rad_s=turn / elapsed_s,
        )

    def accept(self, command: Command, now_ns: int) -> None:
        assert isinstance(command, BaseVelocity)
        spin = command.turn_rad_s * sheet.TRACK_M / 2
        left, right = ((command.forward_m_s + s * spin) / sheet.WHEEL_RADIUS_M for s in (-1, 1))
        share = _TOP_WHEEL_RAD_S / max(abs(left), abs(right), _TOP_WHEEL_RAD_S)
        self._wanted, self._expires_ns = (share * left, share * right), command.expires_ns

    def actuate(self, now_ns: int) -> None:
        wanted = self._wanted if self.powered and now_ns <= self._expires_ns else (0.0, 0.0)
        left, right = self._speeds
        self._speeds = (
            left + self._closing * (wanted[0] - left),
            right + self._closing * (wanted[1] - right),
        )
        torque = sheet.WHEEL_TORQUE_NM if self.powered else _COASTING_NM
        bullet.setJointMotorControlArray(
            self._chassis.body,
            self._indices,
            bullet.VELOCITY_CONTROL,
            targetVelocities=self._speeds,
            forces=(torque, torque),
            physicsClientId=self._world.client,
        )


class Battery(SimDevice):
    """It charges only while each pin presses on its own pad."""

    def __init__(
        self, touch: Touch, settings: BatterySettings, room: DockWorld, step_s: float
    ) -> None:
        super().__init__(settings)
        self.touch = touch
        self._charge, self._live = room.charge, room.dock_powered
        self._per_watt = step_s / 3600 / sheet.BATTERY_WH

    @property
    def charging(self) -> bool:
        return self._live and self.touch.circuit_closed

    def sample(self, captured_ns: int, delivered_ns: int) -> BatteryState:
        return BatteryState(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            charge=self._charge,
            charging=self.charging,
        )

    def actuate(self, now_ns: int) -> None:
        watts = sheet.CHARGING_W if self.charging else -sheet.IDLE_W
        self._charge = min(max(self._charge + watts * self._per_watt, 0.0), 1.0)
