"""A Summit-XL's topics, and those of an IMU, a magnet and a RealSense node, from the twin."""

import base64
import math
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from ...core.clock import to_ns
from ...core.messages import (
    BaseVelocity,
    Frame,
    ImuReading,
    MagnetCommand,
    MagnetState,
    Message,
    Odometry,
)
from ..camera.jpeg import to_jpeg
from ..camera_emulator import CameraEmulator
from ..emulator import Station
from .server import RosEmulator

WATCHDOG_NS = to_ns(0.5)


def _xyz(values: Iterable[float], axes: str = "xyz") -> dict[str, float]:
    return dict(zip(axes, map(float, values), strict=True))


class RosBaseEmulator(RosEmulator):
    """The base keeps the last twist for half a second, as the Summit-XL's multiplexer does."""

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        twists = "geometry_msgs/Twist", "geometry_msgs/TwistStamped"
        self._commands = self._accept("/robot/cmd_vel", self._take, *twists[: 1 + self.ros_2])
        self._odometry = self._offer("/robot/robotnik_base_control/odom", "nav_msgs/Odometry")
        self._e_stop = self._offer("/robot/robotnik_base_hw/emergency_stop", "std_msgs/Bool")
        self._twist, self._until_ns = (0.0, 0.0, 0.0), 0
        self._e_stopped = False
        self._counts = {"commands_received": 0, "watchdog_stops": 0}
        self.actions = {
            "estop": lambda: setattr(self, "_e_stopped", True),
            "reset": lambda: setattr(self, "_e_stopped", False),
        }

    async def start(self, first: Message) -> dict[str, Any]:
        return await self._listen(
            "ros_base",
            command_topic=self._commands,
            stamped=self.ros_2,
            odometry_topic=self._odometry,
            estop_topic=self._e_stop,
            limits={"speed_scale": 1.0},
        )

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, Odometry)
        half = reading.yaw_rad / 2
        place = {
            "position": _xyz([*reading.position_m, 0]),
            "orientation": _xyz([0, 0, math.sin(half), math.cos(half)], "xyzw"),
        }
        twist = {
            "linear": _xyz([*reading.velocity_m_s, 0]),
            "angular": _xyz([0, 0, reading.turn_rad_s]),
        }
        message = {
            "header": self._header(reading.captured_ns, "robot_odom"),
            "child_frame_id": "robot_base_footprint",
            "pose": {"pose": place, "covariance": [0.0] * 36},
            "twist": {"twist": twist, "covariance": [0.0] * 36},
        }
        self._send(self._e_stop, lambda: {"data": self._e_stopped})
        self._send(self._odometry, lambda: message)

    def command(self, now_ns: int) -> BaseVelocity:
        if now_ns > self._until_ns and any(self._twist):
            self._twist = (0.0, 0.0, 0.0)
            self._counts["watchdog_stops"] += 1
        forward, left, turn = (0.0, 0.0, 0.0) if self._e_stopped else self._twist
        return BaseVelocity(
            forward_m_s=forward, left_m_s=left, turn_rad_s=turn, expires_ns=now_ns + WATCHDOG_NS
        )

    def report(self) -> dict[str, Any]:
        return dict(self._counts)

    def _take(self, message: Any) -> None:
        twist = message.get("twist", message) if self.ros_2 else message
        linear, angular = twist.get("linear", {}), twist.get("angular", {})
        speeds = linear.get("x", 0.0), linear.get("y", 0.0), angular.get("z", 0.0)
        if not all(type(each) in (int, float) and abs(each) < 1e3 for each in speeds):
            raise ValueError("a twist's fields must be finite numbers")
        self._until_ns = self.station.clock() + WATCHDOG_NS
        self._twist = speeds
        self._counts["commands_received"] += 1


class RosImuEmulator(RosEmulator):
    async def start(self, first: Message) -> dict[str, Any]:
        self._topic = self._offer(f"/robot/{self.station.name}/data", "sensor_msgs/Imu")
        return await self._listen("ros_imu", topic=self._topic)

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, ImuReading)
        message = {
            "header": self._header(reading.captured_ns, "robot_imu_link"),
            "orientation": _xyz([0, 0, 0, 1], "xyzw"),
            "orientation_covariance": [-1.0] + [0.0] * 8,  # It has no estimate.
            "angular_velocity": _xyz(reading.turn_rad_s),
            "angular_velocity_covariance": [0.0] * 9,
            "linear_acceleration": _xyz(reading.acceleration_m_s2),
            "linear_acceleration_covariance": [0.0] * 9,
        }
        self._send(self._topic, lambda: message)


class RosMagnetEmulator(RosEmulator):
    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self._on, self._received = False, 0
        self.actions = {
            "on": lambda: setattr(self, "_on", True),
            "off": lambda: setattr(self, "_on", False),
        }

    async def start(self, first: Message) -> dict[str, Any]:
        assert isinstance(first, MagnetState)
        self._on, name = first.on, self.station.name
        self._state = self._offer(f"/{name}/state", "std_msgs/Bool")
        commands = self._accept(f"/{name}/command", self._take, "std_msgs/Bool")
        return await self._listen("ros_magnet", command_topic=commands, state_topic=self._state)

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, MagnetState)
        self._send(self._state, lambda: {"data": bool(reading.on)})

    def command(self, now_ns: int) -> MagnetCommand:
        return MagnetCommand(on=self._on, expires_ns=now_ns + to_ns(1.0))

    def report(self) -> dict[str, Any]:
        return {"commands_received": self._received, "on": self._on}

    def _take(self, message: Any) -> None:
        if not isinstance(on := message.get("data", False), bool):
            raise TypeError("data must be true or false")
        self._on, self._received = on, self._received + 1


class RosCameraEmulator(RosEmulator, CameraEmulator):
    """Named as realsense2_camera names them, each raw and compressed."""

    async def start(self, first: Message) -> dict[str, Any]:
        assert isinstance(first, Frame)
        name, raw, packed = self.station.name, "sensor_msgs/Image", "sensor_msgs/CompressedImage"
        self._colour = self._offer(f"/{name}/color/image_raw", raw)
        self._depth = self._offer(f"/{name}/aligned_depth_to_color/image_raw", raw)
        self._info = self._offer(f"/{name}/color/camera_info", "sensor_msgs/CameraInfo")
        self._offer(f"{self._depth}/compressedDepth", packed)
        return await self._listen(
            "ros_camera",
            color_topic=self._offer(f"{self._colour}/compressed", packed),
            depth_topic=None if first.depth_m is None else self._depth,
            info_topic=self.station.lens and self._info,
            width_px=first.rgb.shape[1],
            height_px=first.rgb.shape[0],
        )

    def publish(self, reading: Message) -> None:
        frame = self._to_show(reading)
        self._frames += 1
        header = self._header(frame.captured_ns, f"{self.station.name}_color_optical_frame")

        def packed(form: str, data: bytes) -> dict[str, Any]:
            return {"header": header, "format": form, "data": base64.b64encode(data).decode()}

        def raw(encoding: str, pixels: Any) -> dict[str, Any]:
            height, width = pixels.shape[:2]
            layout = {"encoding": encoding, "is_bigendian": 0, "step": pixels[0].nbytes}
            data = base64.b64encode(pixels.tobytes()).decode()
            return {"header": header, "height": height, "width": width, **layout, "data": data}

        if self.station.lens:
            self._send(self._info, lambda: {"header": header, **self._camera_info()})
        self._send(self._colour, lambda: raw("rgb8", frame.rgb))
        self._send(
            f"{self._colour}/compressed",
            lambda: packed("rgb8; jpeg compressed bgr8", to_jpeg(frame.rgb)),
        )
        if frame.depth_m is not None:
            in_range = (frame.depth_m > 0) & (frame.depth_m < 65.5)
            mm = np.where(in_range, np.rint(frame.depth_m * 1000), 0).astype("<u2")
            self._send(self._depth, lambda: raw("16UC1", mm))
            self._send(
                f"{self._depth}/compressedDepth",
                lambda: packed(
                    "16UC1; compressedDepth png", bytes(12) + cv2.imencode(".png", mm)[1].tobytes()
                ),
            )

    def _camera_info(self) -> dict[str, Any]:
        lens = self.station.lens
        assert lens is not None
        fisheye = lens.model == "fisheye"
        matrices = {
            "D": [*lens.distortion, *[0.0] * 5][: 4 if fisheye else 5],
            "K": lens.matrix.ravel().tolist(),
            "R": np.eye(3).ravel().tolist(),
            "P": np.c_[lens.matrix, np.zeros(3)].ravel().tolist(),
        }
        return {
            "height": lens.height,
            "width": lens.width,
            "distortion_model": "equidistant" if fisheye else "plumb_bob",
            "binning_x": 0,
            "binning_y": 0,
            "roi": {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False},
            **{name.lower() if self.ros_2 else name: each for name, each in matrices.items()},
        }
