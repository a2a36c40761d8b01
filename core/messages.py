"""What devices and perception stages report, and what controllers command.

Every class is a frozen dataclass of numbers, flags, text and arrays, so one codec records them all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Image, Pose
from .level_pose import LevelPose


@dataclass(frozen=True, kw_only=True)
class Message:
    captured_ns: int  # When the world was as described.
    delivered_ns: int  # When the controller could first know.


@dataclass(frozen=True, kw_only=True)
class JointState(Message):
    position_rad: Array


@dataclass(frozen=True, kw_only=True)
class ArmState(JointState):
    """From an arm that also estimates the outside load on its tool, along its base's axes."""

    force_n: Array
    torque_nm: Array


@dataclass(frozen=True, kw_only=True)
class MagnetState(Message):
    on: bool  # Its switch. Nothing tells whether it holds anything.


@dataclass(frozen=True, kw_only=True)
class Odometry(Message):
    """A wheeled base's dead reckoning, from an origin of its own."""

    position_m: Array  # x and y.
    yaw_rad: float
    velocity_m_s: Array  # Forward and left.
    turn_rad_s: float

    @property
    def pose(self) -> LevelPose:
        return LevelPose(complex(*self.position_m.tolist()), 0.0, self.yaw_rad)


@dataclass(frozen=True, kw_only=True)
class ImuReading(Message):
    """Along the body's axes. At rest the acceleration is g, upwards."""

    turn_rad_s: Array
    acceleration_m_s2: Array


@dataclass(frozen=True, kw_only=True)
class BatteryState(Message):
    charge: float  # 0 to 1.
    charging: bool


@dataclass(frozen=True, kw_only=True)
class GripperState(Message):
    gripped: bool  # The jaws stopped on a part.
    overloaded: bool  # The compliant wrist is pushed past its switch.


@dataclass(frozen=True, kw_only=True)
class Frame(Message):
    rgb: Image
    depth_m: NDArray[np.float32] | None = None


SEEN = 0.4  # The score from which a keypoint counts as seen.


@dataclass(frozen=True, kw_only=True)
class Sighting(Message):
    """What one frame shows of a known part. Sent for every frame, found or not."""

    found: bool
    goal_px: Array  # (points, 2): the keypoints in the taught image.
    box_px: Array | None = None  # Left, top, right, bottom.
    points_px: Array | None = None  # In the order of `goal_px`.
    scores: Array | None = None  # Per point, 0 to 1; low where the point is hidden.
    X_TP: Pose | None = None  # The part in the tool frame, from stages that measure it.
    precise: bool = False  # The pose rests on the part's edges, not on keypoints alone.


@dataclass(frozen=True, kw_only=True)
class Detections(Message):
    """What a detector found in one frame, best first. Sent for every frame."""

    image_px: tuple[int, int]  # The frame's width and height.
    boxes_px: Array  # (n, 4): left, top, right, bottom.
    scores: Array


@dataclass(frozen=True, kw_only=True)
class FlightState(Message):
    """An autopilot's estimate, in a z-up frame whose origin is on the ground."""

    position_m: Array
    velocity_m_s: Array
    attitude_rad: Array  # Roll, pitch and yaw of a body with x forward, y left and z up.


type DronePhase = Literal["landed", "taking_off", "flying", "landing", "emergency"]


@dataclass(frozen=True, kw_only=True)
class DroneState(Message):
    """From a drone that has no position sensor. Its yaw and its velocity drift."""

    phase: DronePhase
    attitude_rad: Array  # Roll, pitch and yaw of a body with x forward, y left and z up.
    height_m: float  # Above whatever is under it.
    velocity_m_s: Array  # Forward, left and up, level with the ground.
    charge: float  # 0 to 1.


@dataclass(frozen=True, kw_only=True)
class SwingState(Message):
    angles_rad: Array  # Of a Cardan joint: about the body's x axis, then about the turned y axis.


@dataclass(frozen=True, kw_only=True)
class GuardStatus(Message):
    mode: Literal["running", "holding", "stopping", "stopped"]
    reason: str = ""
    speed_scale: float = 1.0  # Controllers slow their motions by this, and so keep their paths.


RUNNING = GuardStatus(captured_ns=0, delivered_ns=0, mode="running")  # Until the guard has spoken.


@dataclass(frozen=True, kw_only=True)
class Command:
    expires_ns: int  # A device left without a newer command by then is brought to rest.


@dataclass(frozen=True, kw_only=True)
class JointTarget(Command):
    """The next point of a position stream, one control period after the last."""

    position_rad: Array
    velocity_rad_s: Array


@dataclass(frozen=True, kw_only=True)
class GripperCommand(Command):
    close: bool


@dataclass(frozen=True, kw_only=True)
class MagnetCommand(Command):
    on: bool


@dataclass(frozen=True, kw_only=True)
class BaseVelocity(Command):
    forward_m_s: float
    left_m_s: float = 0.0  # Only a holonomic base can follow this.
    turn_rad_s: float


@dataclass(frozen=True, kw_only=True)
class AttitudeTarget(Command):
    roll_rad: float
    pitch_rad: float
    yaw_rad: float
    thrust: float  # As a multiple of the calibrated hover thrust.


@dataclass(frozen=True, kw_only=True)
class HoldPosition(Command):
    """Hands the aircraft back to its autopilot, which hovers where it is."""


@dataclass(frozen=True, kw_only=True)
class TiltTarget(Command):
    """For a drone that keeps its own height. Positive roll goes right, positive pitch forward."""

    roll_rad: float
    pitch_rad: float
    climb_m_s: float
    turn_rad_s: float


@dataclass(frozen=True, kw_only=True)
class TakeOff(Command):
    """A landed drone rises to its own hovering height."""


@dataclass(frozen=True, kw_only=True)
class Land(Command):
    """A drone comes down where it is, and then stops its motors."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a controller asks of a stage, such as which brick to track."""


# Keyed by the name of the device or stage. An inbox holds what is new, oldest first.
type Inbox = Mapping[str, Sequence[Message]]
type Commands = Mapping[str, Command]

GUARD = "guard"  # The inbox key of `GuardStatus`.
