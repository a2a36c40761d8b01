"""Listens to each link of a rig, for its rate and latency. Moves nothing."""

import statistics
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from ..core.clock import to_s
from ..core.errors import DeviceError
from .driver_rig import bring_up
from .settings import DriverSettings

SLOW_SHARE = 0.75  # Of the rig file's rate.


@dataclass(frozen=True)
class LinkHealth:
    name: str
    status: Literal["ok", "note", "failed"]
    detail: str
    rate_hz: float | None = None
    longest_gap_ms: float | None = None
    round_trip_ms: float | None = None  # The median, on the slowest link that answers requests.


def survey(devices: Mapping[str, DriverSettings], listen_s: float) -> list[LinkHealth]:
    """All devices at once, as in a run, since they may share a bus."""
    with ThreadPoolExecutor(len(devices)) as pool:
        return list(pool.map(lambda name: _check(name, devices[name], listen_s), devices))


def _check(name: str, settings: DriverSettings, listen_s: float) -> LinkHealth:
    with closing(settings.build()) as driver:
        try:
            bring_up(driver)
            trips_s, notes = driver.round_trips_s(), driver.notes()
        except DeviceError as error:
            return LinkHealth(name, "failed", str(error))
        driver.watched = True
        driver.read()
        start_ns, arrivals = time.monotonic_ns(), []
        while to_s(time.monotonic_ns() - start_ns) < max(listen_s, 4 / settings.rate_hz):
            time.sleep(0.005)
            arrivals += [reading.delivered_ns for reading in driver.read()]
        end_ns, fault = time.monotonic_ns(), driver.fault
    if fault or len(arrivals) < 2:
        return LinkHealth(name, "failed", fault or "its readings have stopped, or never change")
    rate_hz = (len(arrivals) - 1) / to_s(arrivals[-1] - arrivals[0])
    gap_s = to_s(max(later - earlier for earlier, later in pairwise([start_ns, *arrivals, end_ns])))
    medians_ms = {link: 1e3 * statistics.median(times) for link, times in trips_s.items() if times}
    latency_s = settings.calibration.latency_s
    problems = []
    if rate_hz < SLOW_SHARE * settings.rate_hz:
        problems.append(f"the rig file expects {settings.rate_hz:g} Hz")
    if gap_s + latency_s > settings.limits.ages_s(settings.rate_hz, latency_s)[0]:
        problems.append("such a gap would hold the robot")
    facts = [f"{rate_hz:.1f} Hz", f"longest gap {1e3 * gap_s:.0f} ms"]
    facts += [f"{link} round trip {ms:.1f} ms" for link, ms in medians_ms.items()]
    facts += [f"{link} link not tried, as it may be in use" for link in trips_s.keys() - medians_ms]
    facts += [] if trips_s else [f"latency taken as {1e3 * latency_s:.0f} ms"]
    return LinkHealth(
        name,
        "failed" if problems else "note" if notes else "ok",
        "; ".join([", ".join(facts), *problems, *notes]),
        rate_hz=rate_hz,
        longest_gap_ms=1e3 * gap_s,
        round_trip_ms=max(medians_ms.values(), default=None),
    )
