"""The driver of an arm on a MotoROS controller."""

import queue
import time
from contextlib import suppress

import numpy as np

from ...core.arrays import Array
from ...core.errors import DeviceError
from ...core.messages import Command, JointState, JointTarget
from ..driver import Driver
from .link import Link, Silence
from .protocol import CAUSES, HOLD_SIGNAL, Control, Feedback, Status
from .settings import MotoRosArmSettings
from .stream import Point, PointStream

# Not-ready codes that starting the trajectory mode resolves without clearing anything.
IDLE_CODES = (0, 5006, 5008)


def obstacle(status: Status) -> str | None:
    """What in this status forbids arming, if anything."""
    if status.e_stopped:
        return CAUSES[5003]
    if status.in_error:
        return f"alarm {status.error_code} is active"
    if status.mode != 2:
        return CAUSES[5004]
    if status.in_motion:
        return "the arm is moving, or has motion left in its queue (switching to teach clears it)"
    return None


class MotoRosArm(Driver):
    """Only arming and a link check open the motion port, and only if the status shows no motion:
    a new client there evicts an idle one, and sets off whatever a lost one left in the queue.
    """

    def __init__(self, settings: MotoRosArmSettings) -> None:
        super().__init__(settings)
        self._settings = settings
        self._offset_rad = np.radians(settings.calibration.joint_offsets_deg)
        self._measured: Array = np.zeros(settings.joint_count)  # In the controller's own angles.
        self._status: Status | None = None
        self._links: list[Link] = []
        self._stream: PointStream | None = None
        self._points: queue.SimpleQueue[Point | None] = queue.SimpleQueue()
        self._in_control = False

    def connect(self) -> None:
        link = self._open(self._settings.state_port)
        self._spawn(lambda: self._listen(link))

    def check_ready(self) -> None:
        super().check_ready()
        link = self._open(self._settings.motion_port)
        self._stream = PointStream(link, self._settings.buffer_s, self._fail)
        # Starting the trajectory mode would reset alarms and errors, so look for them first.
        reply = self._stream.control(Control.IS_READY)
        if reply.subcode not in IDLE_CODES:
            raise DeviceError(reply.cause)
        if link.read_bit(HOLD_SIGNAL):  # While the servos are off, the reply hides a hold.
            raise DeviceError(CAUSES[5007])

    def arm(self) -> None:
        stream = self._stream
        assert stream is not None
        super().check_ready()
        try:
            stream.start(lambda: self._measured)
        except DeviceError:
            with suppress(DeviceError):
                stream.finish()
            raise
        self._in_control = True
        self._spawn(lambda: self._send_points(stream))

    def round_trips_s(self) -> dict[str, list[float]]:
        status = self._known_status()
        if status.motion_possible or status.in_motion:
            return {"motion": []}  # It may be in use.
        return {"motion": self._open(self._settings.motion_port).round_trips_s()}

    def write(self, command: Command, stamp_ns: int) -> None:
        assert isinstance(command, JointTarget)
        position = command.position_rad - self._offset_rad
        self._points.put(Point(stamp_ns, position, np.asarray(command.velocity_rad_s)))

    def close(self) -> None:
        self._points.put(None)
        super().close()
        self.commands_sent = self._stream.sent if self._stream else 0
        for link in self._links:
            link.close()

    def _obstacle(self) -> str | None:
        return obstacle(self._known_status())

    def _open(self, port: int) -> Link:
        self._links.append(Link(self._settings, port))
        return self._links[-1]

    def _known_status(self) -> Status:
        deadline = time.monotonic() + 1.0
        while self._status is None:
            if time.monotonic() > deadline:
                raise DeviceError(self.fault or "the controller sends no status")
            time.sleep(0.01)
        return self._status

    def _listen(self, link: Link) -> None:
        while not self._closing.is_set():
            try:
                message = link.receive(0.1)
            except Silence:
                continue  # The guard judges silence, by the age of the last reading.
            if isinstance(message, Feedback) and message.group == 0:
                captured_ns, delivered_ns = self._stamps()
                self._measured = np.array(message.position_rad[: len(self._measured)])
                position = self._measured + self._offset_rad
                self._deliver(
                    JointState(
                        captured_ns=captured_ns, delivered_ns=delivered_ns, position_rad=position
                    )
                )
            elif isinstance(message, Status):
                self._status = message
                if self._in_control and (message.e_stopped or message.in_error):
                    self._fail(obstacle(message) or "")

    def _send_points(self, stream: PointStream) -> None:
        while True:
            waiting = [self._points.get()]
            waiting += [self._points.get() for _ in range(self._points.qsize())]
            if points := [point for point in waiting if point is not None]:
                stream.send(points[-1])
            if len(points) < len(waiting):
                return stream.finish()
