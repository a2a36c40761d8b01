"""MotoROS's IO server, with a simulated gripper wired to its first output and two inputs."""

from typing import Any

from ...core.messages import GripperCommand, GripperState, Message
from ..emulator import LOOPBACK, Connection, Emulator, Station
from .server import Framing, Services

CLOSE, GRIPPED, OVERLOADED = 10010, 10, 11
INPUTS, OUTPUTS = range(10, 5128), range(10010, 15128)  # A YRC1000's general signals.


class GripperEmulator(Emulator):
    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self.framing = Framing(station)
        self.services: Services = {2003: ("I", self._read), 2005: ("II", self._write)}
        self._bits: dict[int, int] = {}
        self._client: Connection | None = None
        self._writes = 0
        self.actions = {
            "close": lambda: self._bits.update({CLOSE: 1}),
            "open": lambda: self._bits.update({CLOSE: 0}),
        }

    async def start(self, first: Message) -> dict[str, Any]:
        self.publish(first)
        port = await self.station.network.listen(f"{self.station.name}.io", self._serve)
        return self._entry(
            "motoros_gripper",
            host=LOOPBACK,
            io_port=port,
            byte_order=self.framing.byte_order,
            close_output=1,
            gripped_input=1,
            overload_input=2,
        )

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, GripperState)
        self._bits.update({GRIPPED: int(reading.gripped), OVERLOADED: int(reading.overloaded)})

    def command(self, now_ns: int) -> GripperCommand:
        """An output keeps its value whatever becomes of the client."""
        return GripperCommand(close=bool(self._bits.get(CLOSE)), expires_ns=now_ns + 10**9)

    def report(self) -> dict[str, Any]:
        return {"commands_received": self._writes}

    async def _serve(self, client: Connection) -> None:
        if self._client is not None:
            self._client.close()  # There is one seat, and the newcomer gets it.
        self._client = client
        await self.framing.serve(client, self.services)

    def _read(self, address: int) -> bytes:
        if address % 10 > 7 or not (address in INPUTS or address in OUTPUTS):
            return self.framing.reply(2004, "II", 0, 1001, ok=False)
        return self.framing.reply(2004, "II", self._bits.get(address, 0), 0)

    def _write(self, address: int, value: int) -> bytes:
        self._writes += 1
        if address % 10 > 7 or address not in OUTPUTS:
            return self.framing.reply(2006, "I", 1002, ok=False)
        if value > 1:
            return self.framing.reply(2006, "I", 1003, ok=False)
        self._bits[address] = value
        return self.framing.reply(2006, "I", 0)
