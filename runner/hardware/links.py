"""Checks each link of a rig, from wherever its guard would run. Moves nothing."""

from dataclasses import asdict, dataclass
from pathlib import Path

from ...hw_bridge.link_check import survey
from ...hw_bridge.rig_file import load_rig
from ...hw_bridge.safety.protocol import Survey
from ...hw_bridge.safety.remote_rig import survey_from
from ..doctor import Check

LISTEN_S = 2.0


@dataclass(frozen=True)
class LinkCheck(Check):
    rate_hz: float | None = None
    longest_gap_ms: float | None = None
    round_trip_ms: float | None = None


def check_links(rig: str | Path, listen_s: float = LISTEN_S) -> list[LinkCheck]:
    rig_file = load_rig(Path(rig))
    devices, host = rig_file.devices, rig_file.guard
    found = survey_from(host, Survey(devices, listen_s)) if host else survey(devices, listen_s)
    return [LinkCheck(**asdict(each)) for each in found]
