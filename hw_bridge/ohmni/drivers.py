"""The drivers of an Ohmni's base and battery."""

import re
import time
from contextlib import closing, suppress

from ...core.errors import DeviceError
from ...core.messages import BaseVelocity, BatteryState, Command
from ..deadman import Deadman
from ..driver import Driver
from ..speed_driver import SpeedDriver
from .odometer import Odometer
from .settings import COUNTS, OhmniBaseSettings, ShellSettings
from .shell import Shell

REST = "manual_move 0 0"
REPLY_S = 0.25
RECONNECT_S = 3.0
EXPERIMENTAL = "experimental: bot_shell has no specification"
_ENCODERS = [re.compile(rf"apos {side} ?= ?(\d{{1,9}})[ \r]*\n") for side in (0, 1)]
_DOCKED = re.compile(r"Last docked: *([01])[ \r]*\n")
_LEVEL = re.compile(r"Last battery level: *(\d{1,3})\b")
_CELLS = re.compile(r"Last (?:battery|cell voltages): *\[((?: *\d{4} *,){4} *\d{4} *)\]")
EMPTY_MV, FULL_MV = 13_000, 16_800  # Of the five cells together: a rough guide to the charge.


def battery_from(text: str) -> tuple[float, bool] | None:
    """The charge, and whether it is docked. Some robots give a level, and some only voltages."""
    docked, level, cells = _DOCKED.search(text), _LEVEL.search(text), _CELLS.search(text)
    if docked and level:
        charge = int(level[1]) / 100
    elif docked and cells:
        charge = (sum(map(int, cells[1].split(","))) - EMPTY_MV) / (FULL_MV - EMPTY_MV)
    else:
        return None
    return min(max(charge, 0.0), 1.0), docked[1] == "1"


class ShellDriver(Driver):
    """Polls on a connection of its own. A missed reply is left to the guard, which knows ages."""

    settings: ShellSettings

    def __init__(self, settings: ShellSettings) -> None:
        super().__init__(settings)
        self._shells: list[Shell] = []
        self._trips_s: list[float] = []

    def connect(self) -> None:
        shell = self._open()
        self._spawn(lambda: self._keep_polling(shell))

    def round_trips_s(self) -> dict[str, list[float]]:
        return {"shell": self._trips_s[:]}

    def close(self) -> None:
        super().close()
        for shell in self._shells:
            shell.close()

    def _poll(self, shell: Shell) -> None:
        raise NotImplementedError

    def _open(self) -> Shell:
        self._shells.append(shell := Shell(self.settings.address))
        shell.expect_greeting()
        return shell

    def _ask(self, shell: Shell, line: str, reply: re.Pattern[str]) -> re.Match[str] | None:
        start_s = time.monotonic()
        if found := shell.ask(line, reply, REPLY_S):
            self._trips_s = [*self._trips_s[-4:], time.monotonic() - start_s]
        return found

    def _keep_polling(self, shell: Shell) -> None:
        due_s = time.monotonic()
        while not self._closing.wait(max(0.0, due_s - time.monotonic())):
            due_s = max(due_s + 1 / self.settings.rate_hz, time.monotonic())
            self._poll(shell)


class OhmniBase(ShellDriver, SpeedDriver):
    """The robot has no known watchdog, so the wheels are armed only from the robot itself."""

    settings: OhmniBaseSettings
    repeat_s = 0.1

    def __init__(self, settings: OhmniBaseSettings) -> None:
        super().__init__(settings)
        self._odometer = Odometer(settings.calibration)
        self._goals = (0, 0)
        self._driven = False

    def check_ready(self) -> None:
        super().check_ready()
        time.sleep(3 / self.settings.rate_hz)  # A speed takes several readings.
        if self._odometer.moving:
            raise DeviceError("the base is moving")

    def arm(self) -> None:
        self._wheels = self._open()
        self._deadman = Deadman(self._wheels.socket, [(f"{REST}\n".encode(), 0.3)])
        super().arm()

    def notes(self) -> list[str]:
        return [EXPERIMENTAL, *super().notes()]

    def _obstacle(self) -> str | None:
        reason = self._shells[0].remoteness()
        return reason and (
            f"{reason}, and the Ohmni has no watchdog to stop it if that link fails; run the guard "
            "on the robot, with `guard.ssh` in the rig file and a unix:// address"
        )

    def _poll(self, shell: Shell) -> None:
        counts = []
        for side, reply in enumerate(_ENCODERS):
            if (found := self._ask(shell, f"apos {side}", reply)) is None:
                return
            if int(found[1]) >= COUNTS:
                raise DeviceError(f"encoder {side} reads {found[1]}, which is out of its range")
            counts.append(int(found[1]))
        driven, self._driven = self._driven, any(self._goals)
        self._deliver(self._odometer.update(counts[0], counts[1], *self._stamps(), driven))

    def _send(self, command: Command | None) -> None:
        self._goals = (0, 0)
        if isinstance(command, BaseVelocity):
            calibration = self.settings.calibration
            ahead = command.forward_m_s * calibration.goals_per_m_s
            aside = command.turn_rad_s * calibration.track_m / 2 * calibration.goals_per_m_s
            self._goals = round(ahead - aside), -round(ahead + aside)
        elif not self.commands_sent:
            return
        self._driven |= any(self._goals)
        self.commands_sent += 1
        self._wheels.tell("manual_move {} {}".format(*self._goals))

    def _give_up_control(self) -> None:
        """If bot_shell has hung up, the wheels may still turn: call again, only to stop them."""
        with suppress(DeviceError):
            return self._send(None)
        deadline = time.monotonic() + RECONNECT_S
        while time.monotonic() < deadline:
            with suppress(DeviceError), closing(Shell(self.settings.address)) as shell:
                shell.expect_greeting()
                return shell.tell(REST)
            time.sleep(0.05)
        self.fault = "bot_shell has gone, and the wheels could not be stopped: switch the robot off"
        return None


class OhmniBattery(ShellDriver):
    def _poll(self, shell: Shell) -> None:
        found = self._ask(shell, "battery", _DOCKED)
        if found and (battery := battery_from(found.string)):
            captured_ns, delivered_ns = self._stamps()
            self._deliver(
                BatteryState(
                    captured_ns=captured_ns,
                    delivered_ns=delivered_ns,
                    charge=battery[0],
                    charging=battery[1],
                )
            )
