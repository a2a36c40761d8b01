"""A wheeled base, its IMU and a magnet, through rosbridge."""

import math
import threading
from typing import Any

from ...core.messages import BaseVelocity, Command, ImuReading, MagnetCommand, MagnetState, Odometry
from ...core.pose import placed
from ..speed_driver import SpeedDriver
from .link import RosDriver
from .messages import Json, flag, vector, yaw_rad
from .settings import RosBaseSettings, RosImuSettings, RosMagnetSettings

STILL_M_S, STILL_RAD_S = 0.05, 0.05
E_STOP = "the e-stop is pressed"


class RosBase(RosDriver, SpeedDriver):
    """It publishes nothing until the first command, and ends with a zero."""

    settings: RosBaseSettings
    repeat_s = 0.1

    def __init__(self, settings: RosBaseSettings) -> None:
        super().__init__(settings)
        self._commands: Any = None
        self._moving = self._e_stopped = False

    def arm(self) -> None:
        kind = "geometry_msgs/TwistStamped" if self.settings.stamped else "geometry_msgs/Twist"
        self._commands = self._topic(self.settings.command_topic, kind)
        self._commands.advertise()
        super().arm()

    def _obstacle(self) -> str | None:
        if self._e_stopped:
            return E_STOP
        return "the base is moving" if self._moving else None

    def _subscribe_all(self) -> None:
        if topic := self.settings.estop_topic:
            self._subscribe(topic, "std_msgs/Bool", self._take_e_stop, steady=False)
        self._subscribe(self.settings.odometry_topic, "nav_msgs/Odometry", self._take_odometry)

    def _take_e_stop(self, message: Json) -> None:
        self._e_stopped = flag(message)
        if self._e_stopped and self._commands is not None:
            self._halted = True  # Or releasing it would set the base off again.
            self._fail(E_STOP)

    def _take_odometry(self, message: Json) -> None:
        place, twist = message["pose"]["pose"], message["twist"]["twist"]
        velocity, turn = vector(twist["linear"], "xy"), float(vector(twist["angular"], "z")[0])
        self._moving = math.hypot(*velocity) > STILL_M_S or abs(turn) > STILL_RAD_S
        if stamps := self._fresh_stamps(message):
            self._deliver(
                Odometry(
                    captured_ns=stamps[0],
                    delivered_ns=stamps[1],
                    position_m=vector(place["position"], "xy"),
                    yaw_rad=yaw_rad(place["orientation"]),
                    velocity_m_s=velocity,
                    turn_rad_s=turn,
                )
            )

    def _send(self, command: Command | None) -> None:
        forward = left = turn = 0.0
        if isinstance(command, BaseVelocity):
            forward, left, turn = command.forward_m_s, command.left_m_s, command.turn_rad_s
        elif not self.commands_sent:
            return
        twist = {  # ROS 2 refuses an integer for a float.
            "linear": {"x": float(forward), "y": float(left), "z": 0.0},
            "angular": {"x": 0.0, "y": 0.0, "z": float(turn)},
        }
        # rosbridge fills in a header's missing stamp from the robot's own clock.
        stamped = {"header": {"frame_id": ""}, "twist": twist}
        self._publish(self._commands, stamped if self.settings.stamped else twist)


class RosImu(RosDriver):
    settings: RosImuSettings

    def _subscribe_all(self) -> None:
        self._R_BI = placed(rpy_deg=self.settings.mount_rpy_deg)[:3, :3]
        self._subscribe(self.settings.topic, "sensor_msgs/Imu", self._take)

    def _take(self, message: Json) -> None:
        if stamps := self._fresh_stamps(message):
            self._deliver(
                ImuReading(
                    captured_ns=stamps[0],
                    delivered_ns=stamps[1],
                    turn_rad_s=self._R_BI @ vector(message["angular_velocity"]),
                    acceleration_m_s2=self._R_BI @ vector(message["linear_acceleration"]),
                )
            )


class RosMagnet(RosDriver):
    """Nothing is published until a command asks for a change. ROS may drop one, so it repeats."""

    settings: RosMagnetSettings

    def __init__(self, settings: RosMagnetSettings) -> None:
        super().__init__(settings)
        self._commands: Any = None
        self._on = False
        self._wanted: bool | None = None
        self._switching = threading.Lock()

    def arm(self) -> None:
        self._commands = self._topic(self.settings.command_topic, "std_msgs/Bool")
        self._commands.advertise()

    def write(self, command: Command, stamp_ns: int) -> None:
        assert isinstance(command, MagnetCommand)
        if (on := bool(command.on)) != (self._on if self._wanted is None else self._wanted):
            self._wanted = on
            self._repeat()

    def _subscribe_all(self) -> None:
        if topic := self.settings.state_topic:
            self._subscribe(topic, "std_msgs/Bool", lambda message: self._report(flag(message)))
        self._spawn(self._tick)

    def _tick(self) -> None:
        while not self._closing.wait(1 / self.settings.rate_hz) and not self._closed.is_set():
            self._repeat()
            if not self.settings.state_topic:
                self._report(bool(self._wanted))

    def _repeat(self) -> None:
        with self._switching:  # Or an old value could overtake a new one.
            if self._wanted is not None:
                self._publish(self._commands, {"data": self._wanted})

    def _report(self, on: bool) -> None:
        self._on = on
        captured_ns, delivered_ns = self._stamps()
        self._deliver(MagnetState(captured_ns=captured_ns, delivered_ns=delivered_ns, on=on))
