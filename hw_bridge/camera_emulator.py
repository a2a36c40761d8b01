"""What emulators of cameras share: a picture that can be frozen, and clients of one stream."""

from typing import Any

from ..core.messages import Frame, Message
from .emulator import Connection, Emulator, Station


class CameraEmulator(Emulator):
    """While it is frozen, it sends its last picture again at the usual rate."""

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self._frozen = False
        self._shown: Frame | None = None
        self._frames = 0
        self.actions = {
            "freeze": lambda: setattr(self, "_frozen", True),
            "thaw": lambda: setattr(self, "_frozen", False),
        }

    def report(self) -> dict[str, Any]:
        return {"frames": self._frames}

    def _to_show(self, reading: Message) -> Frame:
        assert isinstance(reading, Frame)
        if self._shown is None or not self._frozen:
            self._shown = reading
        return self._shown


class StreamingCameraEmulator(CameraEmulator):
    """Every client gets the same bytes."""

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self._clients: set[Connection] = set()

    @property
    def wanted(self) -> bool:
        return bool(self._clients)

    async def _stream_to(self, client: Connection) -> None:
        self._clients.add(client)
        try:
            await client.closed()
        finally:
            self._clients.discard(client)

    def _broadcast(self, data: bytes) -> None:
        self._frames += 1
        for client in self._clients:
            client.send(data)
