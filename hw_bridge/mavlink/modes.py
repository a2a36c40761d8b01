"""The flight modes that the driver uses, as each firmware numbers them in its heartbeat."""

from collections.abc import Mapping
from dataclasses import dataclass

from .dialect import mav


@dataclass(frozen=True, kw_only=True)
class Modes:
    autopilot: int
    names: Mapping[int, str]
    hovers: tuple[int, ...]  # Those that we take over from.
    ours: int
    hold: int
    land: int

    def name(self, mode: int) -> str:
        return self.names.get(mode, f"mode {mode:#x}")

    def parameters(self, mode: int) -> tuple[int, ...]:
        """Of MAV_CMD_DO_SET_MODE."""
        custom = mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        if self.autopilot == mav.MAV_AUTOPILOT_PX4:
            return custom, mode >> 16 & 0xFF, mode >> 24
        return custom, mode


MODES = {
    "px4": Modes(  # The main mode is the third byte, and the sub-mode the fourth.
        autopilot=mav.MAV_AUTOPILOT_PX4,
        names={
            0x0001_0000: "Manual",
            0x0002_0000: "Altitude",
            0x0003_0000: "Position",
            0x0006_0000: "Offboard",
            0x0007_0000: "Stabilized",
            0x0304_0000: "Hold",
            0x0504_0000: "Return",
            0x0604_0000: "Land",
        },
        hovers=(0x0003_0000, 0x0002_0000, 0x0304_0000),
        ours=0x0006_0000,
        hold=0x0304_0000,
        land=0x0604_0000,
    ),
    "ardupilot": Modes(
        autopilot=mav.MAV_AUTOPILOT_ARDUPILOTMEGA,
        names={
            0: "STABILIZE",
            2: "ALT_HOLD",
            4: "GUIDED",
            5: "LOITER",
            6: "RTL",
            9: "LAND",
            16: "POSHOLD",
            17: "BRAKE",
        },
        hovers=(5, 16, 2, 17),
        ours=4,
        hold=17,  # LOITER would follow the throttle stick, wherever the pilot left it.
        land=9,
    ),
}
