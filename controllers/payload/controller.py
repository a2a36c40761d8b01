"""Takes over from a pilot's hover, flies the payload's mission, and hands back."""

import cmath
import math
from dataclasses import replace
from functools import cache

import numpy as np

from ...assets.payload.datasheet import FOCAL_SCALE
from ...core.arrays import Array
from ...core.clock import Ticker, to_ns, to_s
from ...core.interfaces import Decision
from ...core.lens import Lens
from ...core.messages import (
    RUNNING,
    AttitudeTarget,
    Commands,
    Detections,
    FlightState,
    GuardStatus,
    HoldPosition,
    Inbox,
    SwingState,
)
from ...core.thrust import tilt_for
from ..mission import GiveUp, Steps
from .cascade import Cascade
from .flat_regulator import FlatRegulator
from .law import Measurement, Pairing, PositionLaw
from .model_bank import Guess
from .settings import PayloadSettings
from .target_tracker import TargetTracker

DETECTOR = "helipad"
_COMMAND_LIFE_NS = to_ns(0.25)
_ARRIVED_M = 0.1
_APPROACH_S = 30.0
_DOUBTFUL, _SURE = 0.4, 0.85  # Shares of recent frames that show the target.
_SIGNAL_RATE_HZ = 20
_LOOKING, _BLIND = frozenset([DETECTOR]), frozenset[str]()


class PayloadController:
    def __init__(self, settings: PayloadSettings, period_ns: int) -> None:
        self._settings = settings
        self._period_s = to_s(period_ns)
        self._tracker = TargetTracker(settings.mission.target_width_m)
        self._pairing = Pairing()
        self._learned = Guess()  # What `best` knows of the plant outlasts a hold.
        self._seen: Measurement | None = None
        self._law: PositionLaw | None = None
        self._guard = RUNNING
        self._mission: Steps[None] | None = None
        self._signal_ticker = Ticker(_SIGNAL_RATE_HZ)
        self._state = "takeover"
        self._failure: str | None = None
        self._setpoint = 0j
        self._yaw = 0.0
        self._now_ns = 0

    @property
    def settings(self) -> PayloadSettings:
        return self._settings

    @settings.setter
    def settings(self, settings: PayloadSettings) -> None:
        """New gains take effect by taking over afresh from where the aircraft is."""
        if (settings.payload_kg, settings.cable_m) != (
            self._settings.payload_kg,
            self._settings.cable_m,
        ):
            self._learned = Guess(uplink=self._learned.uplink)
        self._settings, self._law = settings, None

    def resume_from(self, commands: Commands) -> None:
        self._law = None

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        self._now_ns = now_ns
        if inbox:
            self._take(inbox)
        settings, seen = self._settings, self._seen
        stages = _LOOKING if settings.mission.kind == "search" else _BLIND
        if seen is None or self._guard.mode != "running":
            self._law = None
            return Decision(state=self._state, stages=stages)
        if self._mission is None:
            self._setpoint, self._yaw = seen.payload(settings.cable_m), seen.yaw
            self._mission = self._search() if settings.mission.kind == "search" else self._hold()
        expires_ns = now_ns + _COMMAND_LIFE_NS
        try:
            self._state = next(self._mission)
        except (StopIteration, GiveUp) as end:
            self._failure = self._failure or getattr(end, "reason", None)
            self._state = "stopped" if self._failure else "done"
            commands = {"autopilot": HoldPosition(expires_ns=expires_ns)}
            return Decision(
                state=self._state, commands=commands, finished=True, failure=self._failure
            )
        if self._law is None:
            self._law = (
                FlatRegulator(settings, seen, self._period_s, self._learned)
                if settings.method == "best"
                else Cascade(settings, seen, self._period_s)
            )
        sideways, upward = self._law.step(now_ns, self._setpoint)
        roll, pitch, thrust = tilt_for(sideways, upward, self._yaw, math.radians(settings.tilt_deg))
        target = AttitudeTarget(
            expires_ns=expires_ns, roll_rad=roll, pitch_rad=pitch, yaw_rad=self._yaw, thrust=thrust
        )
        signals = self._signals(seen) if self._signal_ticker.fires(now_ns) else {}
        return Decision(
            state=self._state, commands={"autopilot": target}, stages=stages, signals=signals
        )

    def _take(self, inbox: Inbox) -> None:
        for messages in inbox.values():
            for message in messages:
                match message:
                    case FlightState():
                        self._pairing.flights.append(message)
                        self._tracker.fly(message)
                    case SwingState():
                        self._pairing.swings.append(message)
                    case GuardStatus():
                        self._guard = message
                    case Detections() if self._seen is not None:
                        self._tracker.see(message, data_sheet_lens(*message.image_px))
        for measurement in self._pairing.ready():
            self._seen = measurement
            if self._law is not None:
                self._law.see(measurement)
        if isinstance(self._law, FlatRegulator):
            self._learned = self._law.bank.centre

    def _signals(self, seen: Measurement) -> dict[str, float | Array]:
        error = 1e3 * (self._setpoint - seen.payload(self._settings.cable_m))
        signals: dict[str, float | Array] = {
            "setpoint_error_mm": np.array([error.real, error.imag])
        }
        if isinstance(self._law, FlatRegulator):
            signals["believed_cable_m"] = self._law.bank.believed[1]
        return signals

    def _hold(self) -> Steps[None]:
        mission = self._settings.mission
        while self._now_ns < to_ns(mission.step_time_s):
            yield "hold"
        self._setpoint += complex(*mission.step_m)
        until_ns = self._now_ns + to_ns(mission.hold_s)
        while self._now_ns < until_ns:
            yield "step"

    def _search(self) -> Steps[None]:
        start, heading, flown_m = self._setpoint, cmath.exp(1j * self._yaw), 0.0
        arrived = False
        while not arrived:
            self._tracker.forget()
            while self._tracker.place is None:
                mission = self._settings.mission
                if flown_m > mission.search_m:
                    raise GiveUp("target_not_found")
                flown_m += mission.cruise_m_s * self._guard.speed_scale * self._period_s
                self._setpoint = start + heading * flown_m
                yield "cruise"
            arrived = yield from self._approach()
        until_ns = self._now_ns + to_ns(self._settings.mission.hold_s)
        while self._now_ns < until_ns:
            self._follow_target()
            yield "hover"

    def _approach(self) -> Steps[bool]:
        """Returns False if a closer look does not bear the target out."""
        until_ns = self._now_ns + to_ns(_APPROACH_S)
        while self._follow_target() > _ARRIVED_M or self._tracker.hit_rate < _SURE:
            if self._tracker.hit_rate < _DOUBTFUL:
                return False
            if self._now_ns > until_ns:
                raise GiveUp("target_not_reached")
            yield "approach"
        return True

    def _follow_target(self) -> float:
        """Returns how far the payload is from it."""
        assert self._tracker.place is not None and self._seen is not None
        if self._now_ns - self._tracker.seen_ns > to_ns(self._settings.mission.lost_after_s):
            raise GiveUp("target_lost")
        self._setpoint = self._tracker.place
        return abs(self._setpoint - self._seen.payload(self._settings.cable_m))


@cache
def data_sheet_lens(width: int, height: int) -> Lens:
    assumed = Lens.assumed(width, height)
    return replace(assumed, fx=assumed.fx * FOCAL_SCALE, fy=assumed.fy * FOCAL_SCALE)
