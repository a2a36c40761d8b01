"""An industrial arm that follows a stream of joint positions, some time late."""

from collections import deque

import numpy as np

from ...core.arrays import Array
from ...core.clock import to_ns
from ...core.kinematics import SerialArm
from ...core.messages import Command, JointState, JointTarget, Message
from ..joints import Joints
from ..rig import SimDevice
from ..settings import ArmSettings
from ..world import World

_LONGEST_SEGMENT_NS = to_ns(0.05)  # After a longer gap, the stream starts again from rest.
_SMOOTHING_S = 0.02  # This much of the lag is a filter, which rounds the corners between points.


class SimArm(SimDevice):
    """It reports no force. It holds the last point when the stream ends, and brakes unpowered."""

    def __init__(self, world: World, arm: SerialArm, settings: ArmSettings) -> None:
        super().__init__(settings)
        self._joints = Joints(world, [joint.name for joint in arm.joints])
        body = world.handles[arm.joints[0].name].body
        self.measures = [name for name, link in world.handles.items() if link.body == body]
        self._efforts = [joint.effort_nm for joint in arm.joints]
        self._step_s = world.step_s
        self._largest_step = arm.speed_rad_s * world.step_s
        self._closing = world.step_s / (world.step_s + _SMOOTHING_S)
        self._lag_ns = to_ns(max(0.0, settings.command_lag_s - _SMOOTHING_S))
        self._encoder_step = settings.encoder_step_rad
        self._reference: Array = np.array(self._joints.positions())
        self._points: deque[tuple[int, Array]] = deque([(0, self._reference)])

    def sample(self, captured_ns: int, delivered_ns: int) -> JointState:
        counts = np.round(np.array(self._joints.positions()) / self._encoder_step)
        return JointState(
            captured_ns=captured_ns,
            delivered_ns=delivered_ns,
            position_rad=counts * self._encoder_step,
        )

    def mirror(self, reading: Message) -> None:
        assert isinstance(reading, JointState)
        self._joints.start_at(reading.position_rad.tolist())

    def accept(self, command: Command, now_ns: int) -> None:
        assert isinstance(command, JointTarget)
        if command.expires_ns < now_ns:
            return
        due_ns = now_ns + self._lag_ns
        last_ns, last = self._points[-1]
        if due_ns - last_ns > _LONGEST_SEGMENT_NS:
            self._points.append((due_ns - _LONGEST_SEGMENT_NS, last))
        self._points.append((due_ns, command.position_rad))

    def actuate(self, now_ns: int) -> None:
        wanted = self._stream_at(now_ns + to_ns(self._step_s))
        step = self._closing * (wanted - self._reference)
        step = np.minimum(np.maximum(step, -self._largest_step), self._largest_step)
        if not self.powered:
            step[:] = 0
        self._joints.drive(self._reference.tolist(), (step / self._step_s).tolist(), self._efforts)
        self._reference = self._reference + step

    def _stream_at(self, time_ns: int) -> Array:
        points = self._points
        while len(points) > 1 and points[1][0] <= time_ns:
            points.popleft()
        start_ns, start = points[0]
        if len(points) == 1 or time_ns <= start_ns:
            return start
        end_ns, end = points[1]
        return start + (end - start) * ((time_ns - start_ns) / (end_ns - start_ns))
