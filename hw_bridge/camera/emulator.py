"""Serves a simulated camera as an IP camera does: JPEG parts in one endless HTTP response."""

from typing import Any

from ...core.messages import Frame, Message
from ..emulator import LOOPBACK, Connection, Emulator, Station
from .jpeg import to_jpeg

RESPONSE = (
    b"HTTP/1.0 200 OK\r\nCache-Control: no-store\r\n"
    b"Content-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
)
PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"


class MjpegEmulator(Emulator):
    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self._clients: set[Connection] = set()
        self._part = b""
        self._frozen = False
        self._frames = 0
        self.actions = {"freeze": lambda: self._freeze(True), "thaw": lambda: self._freeze(False)}

    @property
    def wanted(self) -> bool:
        return bool(self._clients)

    async def start(self, first: Message) -> dict[str, Any]:
        assert isinstance(first, Frame)
        name = self.station.name
        port = await self.station.network.listen(f"{name}.video", self._serve)
        height, width = first.rgb.shape[:2]
        source = f"http://{LOOPBACK}:{port}/{name}.mjpg"
        return self._entry(
            "opencv", source=source, rate_hz=self.station.rate_hz, width_px=width, height_px=height
        )

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, Frame)
        if not self._frozen or not self._part:  # A frozen camera sends its last picture again.
            jpeg = to_jpeg(reading.rgb)
            self._part = PART % (len(jpeg), jpeg)
        self._frames += 1
        for client in self._clients:
            client.send(self._part)

    def report(self) -> dict[str, Any]:
        return {"frames": self._frames}

    def _freeze(self, frozen: bool) -> None:
        self._frozen = frozen

    async def _serve(self, client: Connection) -> None:
        if not await client.receive():
            return
        client.send(RESPONSE)
        self._clients.add(client)
        try:
            await client.closed()
        finally:
            self._clients.discard(client)
