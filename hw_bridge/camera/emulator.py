"""Serves a simulated camera as an IP camera does: JPEG parts in one endless HTTP response."""

from typing import Any

from ...core.messages import Frame, Message
from ..camera_emulator import StreamingCameraEmulator
from ..emulator import LOOPBACK, Connection
from .jpeg import to_jpeg

RESPONSE = (
    b"HTTP/1.0 200 OK\r\nCache-Control: no-store\r\n"
    b"Content-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
)
PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"


class MjpegEmulator(StreamingCameraEmulator):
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
        jpeg = to_jpeg(self._to_show(reading).rgb)
        self._broadcast(PART % (len(jpeg), jpeg))

    async def _serve(self, client: Connection) -> None:
        if not await client.receive():
            return
        client.send(RESPONSE)
        await self._stream_to(client)
