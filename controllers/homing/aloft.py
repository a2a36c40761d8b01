"""What every flight of the drone has: a take-off, a landing, and pauses while the guard holds."""

from ...core.clock import to_ns, to_s
from ...core.interfaces import Decision
from ...core.messages import (
    GUARD,
    RUNNING,
    Command,
    Commands,
    DroneState,
    GuardStatus,
    Inbox,
    Land,
    TakeOff,
)
from ...perception.landmarks.messages import RECOGNISER, Recognition
from ..mission import GiveUp, Steps
from .feedback import tilt_target
from .flight import Flight

DRONE, CAMERA = "drone", "front_camera"
LOW_CHARGE = 0.15
_COMMAND_LIFE_NS = to_ns(0.25)
_TAKE_OFF_NS = to_ns(15.0)
_OWN_COMMAND = {"takeoff": TakeOff, "landing": Land}
_ON_THE_GROUND = ("ready", "done", "stopped")


class Aloft:
    """A subclass gives `_mission`. Whatever ends that, the drone lands."""

    def __init__(self, flight: Flight) -> None:
        self._flight = flight
        self._guard = RUNNING
        self._steps: Steps[None] | None = None
        self._state = "ready"
        self._failure: str | None = None
        self._paused = False
        self._now_ns = 0

    def _mission(self) -> Steps[None]:
        raise NotImplementedError

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        flight, self._now_ns = self._flight, now_ns
        for status in inbox.get(GUARD, ()):
            assert isinstance(status, GuardStatus)
            self._guard, flight.speed_scale = status, status.speed_scale
        flight.sense(
            to_s(now_ns),
            [each for each in inbox.get(DRONE, ()) if isinstance(each, DroneState)],
            [each for each in inbox.get(RECOGNISER, ()) if isinstance(each, Recognition)],
        )
        if flight.reckoning.state is None or self._guard.mode != "running":
            self._paused = True
            return Decision(state=self._state)
        if self._paused:
            self._paused = False
            flight.resume()
        self._steps = self._steps or self._whole_flight()
        self._state = next(self._steps, "stopped" if self._failure else "done")
        if self._state in _ON_THE_GROUND:
            return Decision(
                state=self._state, finished=self._state != "ready", failure=self._failure
            )
        expires_ns = now_ns + _COMMAND_LIFE_NS
        command: Command
        if self._state in _OWN_COMMAND:
            command = _OWN_COMMAND[self._state](expires_ns=expires_ns)
        else:
            command = tilt_target(flight.command(), expires_ns)
        return Decision(state=self._state, commands={DRONE: command})

    def resume_from(self, commands: Commands) -> None:
        """An operator may have taken it anywhere, so the mission begins again."""
        state = self._flight.reckoning.state
        if state and state.phase == "flying" and self._state not in ("landing", "done", "stopped"):
            self._steps = None

    @property
    def _reading(self) -> DroneState:
        assert self._flight.reckoning.state is not None
        return self._flight.reckoning.state

    def _whole_flight(self) -> Steps[None]:
        try:
            for state in self._mission():
                if state != "ready" and self._reading.charge < LOW_CHARGE:
                    raise GiveUp("battery_low")
                if state not in ("ready", "takeoff") and self._reading.phase != "flying":
                    raise GiveUp("came_down")
                yield state
        except GiveUp as end:
            self._failure = end.reason
        while self._reading.phase not in ("landed", "emergency"):
            yield "landing"

    def _take_off(self) -> Steps[None]:
        until_ns = self._now_ns + _TAKE_OFF_NS
        while self._reading.phase != "flying":
            if self._now_ns > until_ns:
                raise GiveUp("no_takeoff")
            yield "takeoff"
        self._flight.brake()
