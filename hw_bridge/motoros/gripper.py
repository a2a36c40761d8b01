"""The driver of a gripper wired to a MotoROS controller's general inputs and outputs."""

import time

from ...core.clock import to_ns
from ...core.messages import Command, GripperCommand, GripperState
from ..driver import Driver
from .link import REPLY_S, Link
from .protocol import input_address, output_address
from .settings import MotoRosGripperSettings


class MotoRosGripper(Driver):
    """The output is written only when a command asks for a change; never at connect or close."""

    def __init__(self, settings: MotoRosGripperSettings) -> None:
        super().__init__(settings)
        self._settings = settings
        self._link: Link | None = None
        self._wanted: bool | None = None
        self._trips_s: list[float] = []

    def connect(self) -> None:
        link = self._link = Link(self._settings, self._settings.io_port)
        self._trips_s = link.round_trips_s()
        self._spawn(lambda: self._poll(link))

    def round_trips_s(self) -> dict[str, list[float]]:
        return {"io": self._trips_s}

    def write(self, command: Command, stamp_ns: int) -> None:
        assert isinstance(command, GripperCommand)
        self._wanted = bool(command.close)

    def close(self) -> None:
        super().close()
        if self._link is not None:
            self._link.close()

    def _poll(self, link: Link) -> None:
        settings, codec = self._settings, link.codec
        output = output_address(settings.close_output)
        inputs = [input_address(settings.gripped_input), input_address(settings.overload_input)]
        closed = link.read_bit(output)
        period_s = 1 / settings.rate_hz
        due = time.monotonic()
        while not self._closing.wait(max(0.0, due - time.monotonic())):
            start = time.monotonic()
            due = max(due + period_s, start)
            requests = [(address, codec.read_bit(address)) for address in inputs]
            if (wanted := self._wanted) is not None and wanted != closed:
                closed = wanted
                requests.append((output, codec.write_bit(output, closed)))
                self.commands_sent += 1
            # The server answers whole frames that arrive together, so a poll is one round trip.
            link.send(b"".join(frame for _, frame in requests))
            bits = [link.bit(link.receive(REPLY_S), address) for address, _ in requests]
            captured_ns, delivered_ns = self._stamps()
            self._deliver(
                GripperState(
                    captured_ns=captured_ns - to_ns((time.monotonic() - start) / 2),
                    delivered_ns=delivered_ns,
                    gripped=bits[0],
                    overloaded=bits[1],
                )
            )
