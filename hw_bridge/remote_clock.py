"""Puts a sender's timestamps on this computer's clock."""

from ..core.clock import to_ns
from ..core.errors import DeviceError

_DRIFT = 2e-4  # Two crystals differ by less.
_RESTART_NS = to_ns(2.0)


class RemoteClock:
    """Delays only ever add, so the least lag between stamp and arrival is the clocks' offset."""

    def __init__(self) -> None:
        self.latency_ns: int | None = None  # Of the quickest message, which sets that least lag.
        self._lag_ns: int | None = None
        self._newest_ns = 0

    def note(self, stamp_ns: int, arrived_ns: int) -> None:
        if stamp_ns < self._newest_ns - _RESTART_NS:
            raise DeviceError("its clock went back, as after a restart")
        lag_ns = arrived_ns - stamp_ns
        if self._lag_ns is not None:
            lag_ns = min(lag_ns, self._lag_ns + int(_DRIFT * max(0, stamp_ns - self._newest_ns)))
        self._lag_ns, self._newest_ns = lag_ns, max(self._newest_ns, stamp_ns)

    @property
    def offset_ns(self) -> int:
        """Add it to a stamp to get the time of capture here."""
        return (self._lag_ns or 0) - (self.latency_ns or 0)
