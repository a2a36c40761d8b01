"""bot_shell, in front of a simulated differential base and its battery."""

import math
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ...core.clock import to_ns, to_s
from ...core.level_pose import wrapped
from ...core.messages import BaseVelocity, BatteryState, Message, Odometry
from ..emulator import LOOPBACK, Connection, Emulator, Station

GREETING = b"Welcome to the bot_shell of an emulated Ohmni\n"
COUNTS_PER_M, TRACK_M, M_S_PER_GOAL = 94_507.0, 0.332, 0.18 / 250
FARTHEST_GUESS_S = 0.1
_MOVE = re.compile(r"manual_move +(-?\d{1,5}) +(-?\d{1,5})")


class ShellEmulator(Emulator):
    """Each device has a socket, so that its link can be cut, but each takes all commands."""

    _folder: Path | None = None

    def answer(self, line: str) -> str | None:
        """None for a command that is not this device's."""
        raise NotImplementedError

    def close(self) -> None:
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)

    async def _listen(self) -> str:
        network, link = self.station.network, f"{self.station.name}.shell"
        if self.station.options.get("bot_shell") == "tcp":
            return f"tcp://{LOOPBACK}:{await network.listen(link, self._serve)}"
        self._folder = Path(tempfile.mkdtemp(prefix="twinyard-"))
        await network.listen_unix(link, self._serve, self._folder / "bot_shell.sock")
        return f"unix://{self._folder}/bot_shell.sock"

    async def _serve(self, client: Connection) -> None:
        client.send(GREETING)
        others = [x for x in self.station.emulators.values() if isinstance(x, ShellEmulator)]
        async for line in client.lines():
            answers = (device.answer(line.strip()) for device in (self, *others))
            if text := next((each for each in answers if each is not None), "Unknown command\n"):
                client.send(text.encode())


class OhmniBaseEmulator(ShellEmulator):
    """It has no watchdog: the wheels keep their last goals whatever becomes of the client."""

    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self._goals = (0, 0)
        self._last: Odometry | None = None
        self._travel_m = [0.1, 0.05]  # Of the left and right wheels; the encoders start anywhere.
        self._received = 0

    async def start(self, first: Message) -> dict[str, Any]:
        self.publish(first)
        return self._entry("ohmni", address=await self._listen(), limits={"speed_scale": 1.0})

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, Odometry)
        last, self._last = self._last or reading, reading
        turn = wrapped(reading.yaw_rad - last.yaw_rad)
        heading, (dx, dy) = last.yaw_rad + turn / 2, reading.position_m - last.position_m
        ahead = dx * math.cos(heading) + dy * math.sin(heading)
        self._travel_m[0] += ahead - turn * TRACK_M / 2
        self._travel_m[1] += ahead + turn * TRACK_M / 2

    def answer(self, line: str) -> str | None:
        if move := _MOVE.fullmatch(line):
            self._goals, self._received = (int(move[1]), int(move[2])), self._received + 1
            return ""
        if line not in ("apos 0", "apos 1") or self._last is None:
            return None
        # A real encoder is read when it is asked, not when the twin last sampled it.
        since_s = to_s(self.station.clock() - self._last.captured_ns) - self.station.latency_s
        if since_s > FARTHEST_GUESS_S + 1 / self.station.rate_hz:
            return ""
        side = int(line[-1])
        speed = self._last.velocity_m_s[0] + (side - 0.5) * TRACK_M * self._last.turn_rad_s
        counts = round((self._travel_m[side] + speed * since_s) * COUNTS_PER_M)
        return f"{line} = {(-counts if side else counts) % 16384}\n"

    def command(self, now_ns: int) -> BaseVelocity:
        goals = self._goals
        left, right = goals[0] * M_S_PER_GOAL, -goals[1] * M_S_PER_GOAL
        return BaseVelocity(
            forward_m_s=(left + right) / 2,
            turn_rad_s=(right - left) / TRACK_M,
            expires_ns=now_ns + to_ns(1.0),
        )

    def report(self) -> dict[str, Any]:
        return {"commands_received": self._received, "driving": any(self._goals)}


class OhmniBatteryEmulator(ShellEmulator):
    async def start(self, first: Message) -> dict[str, Any]:
        self.publish(first)
        return self._entry("ohmni_battery", address=await self._listen())

    def publish(self, reading: Message) -> None:
        assert isinstance(reading, BatteryState)
        self._state = reading

    def answer(self, line: str) -> str | None:
        if line != "battery":
            return None
        state = self._state
        return (
            f"Last battery level: {round(100 * state.charge)}\n"
            f"Last cell voltages: {[round(2600 + 760 * state.charge)] * 5}\n"
            f"Last docked: {int(state.charging)}\n"
        )
