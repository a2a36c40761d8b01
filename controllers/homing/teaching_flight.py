"""A teaching flight that an operator directs by typed orders."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from pydantic import ValidationError

from ...core.clock import to_s
from ...core.errors import InputError
from ...core.interfaces import Decision
from ...core.level_pose import LevelPose
from ...core.messages import Inbox
from ...core.taught import Taught
from ...core.taught_map import checked_name
from ...core.typed_file import suggestion
from ..mission import Steps
from .aloft import Aloft
from .anticipation import Weights
from .flight import Flight
from .map_recorder import SURVEY_RISE_M, MapRecorder
from .navigation import during
from .settings import HomingSettings

_STEPS = {
    "forward": (1 + 0j, 0),
    "back": (-1 + 0j, 0),
    "left": (1j, 0),
    "right": (-1j, 0),
    "up": (0j, 1),
    "down": (0j, -1),
}
_LONGEST_M, _HEIGHTS_M = 5.0, (0.4, 2.0)
_PACE = 0.6
_MOST_ORDERS = 1000


class TeachingFlight(Aloft):
    HELP = """\
takeoff                                  rise to 0.8 m
forward|back|left|right|up|down METRES   at most 5 m
turn DEGREES                             anticlockwise; negative for clockwise
mark NAME                                the picture ahead, from about 1.7 m; it climbs 0.2 m
land                                     and save the map
The way between two marks becomes a manoeuvre, in that direction only."""

    def __init__(self, settings: HomingSettings, recorder: MapRecorder, period_ns: int) -> None:
        super().__init__(Flight(settings, Weights.untrained(), to_s(period_ns)))
        self._recorder = recorder
        self._orders: deque[Callable[[], Iterator[None]] | None] = deque()  # None lands.
        self._replies: list[str] = []
        self._cleared = self._ending = False

    def order(self, line: str) -> None:
        verb, *rest = line.split() or [""]
        verb, verbs = verb.lower(), ["takeoff", *_STEPS, "turn", "mark", "land"]
        if not verb or verb.startswith("#"):
            return
        if verb not in verbs:
            raise InputError(f"unknown order {verb[:40]!r} {suggestion(verb, verbs)}")
        if len(rest) != (verb not in ("takeoff", "land")):
            raise InputError(
                f"{verb} takes {'nothing' if verb in ('takeoff', 'land') else 'one value'}"
            )
        if verb == "land":
            self._ending = True
            self._orders.append(None)
        elif self._ending or len(self._orders) >= _MOST_ORDERS:
            raise InputError("the flight is ending" if self._ending else "too many orders wait")
        elif verb == "takeoff":
            self._cleared = True
        elif not self._cleared:
            raise InputError("give `takeoff` first")
        else:
            self._orders.append(self._parsed(verb, rest[0]))

    def replies(self) -> list[str]:
        replies, self._replies = self._replies, []
        return replies

    def taught(self, made_on: str) -> Taught:
        return self._recorder.taught(made_on)

    def step(self, now_ns: int, inbox: Inbox) -> Decision:
        self._recorder.hear(inbox)
        return super().step(now_ns, inbox)

    def _parsed(self, verb: str, value: str) -> Callable[[], Iterator[None]]:
        if verb == "mark":
            try:
                return partial(self._mark, checked_name(value))
            except ValueError as error:
                raise InputError(str(error)) from None
        least, most = (-180.0, 180.0) if verb == "turn" else (0.0, _LONGEST_M)
        try:
            amount = float(value)
        except ValueError:
            amount = math.nan
        if not least <= amount <= most:
            raise InputError(
                f"{verb} takes a number from {least:g} to {most:g}, not {value[:40]!r}"
            )
        if verb == "turn":
            return partial(self._shift, LevelPose(yaw=math.radians(amount)))
        xy, z = _STEPS[verb]
        return partial(self._shift, LevelPose(xy * amount, z * amount))

    def _mission(self) -> Steps[None]:
        while not self._cleared:
            if self._ending:
                return
            yield "ready"
        yield from self._take_off()
        while True:
            while not self._orders:
                yield "teaching"
            if (order := self._orders[0]) is None:
                self._orders.clear()
                return
            try:
                yield from during("teaching", order())
            except (InputError, ValidationError) as error:
                if isinstance(error, ValidationError):
                    error = InputError(f"that cannot go in a map: {error.errors()[0]['msg']}")
                # What was typed after it took this to have worked.
                dropped = sum(each is not None for each in self._orders) - 1
                self._replies.append(
                    f"{error}" + f"; {dropped} later orders dropped" * (dropped > 0)
                )
                self._orders = deque([None] * self._ending)
            else:
                self._orders.popleft()

    def _shift(self, by: LevelPose) -> Iterator[None]:
        flight = self._flight
        if by.z and not _HEIGHTS_M[0] <= self._reading.height_m + by.z <= _HEIGHTS_M[1]:
            raise InputError("it stays between {:g} and {:g} m above the floor".format(*_HEIGHTS_M))
        yield from flight.move(flight.aim @ by, _PACE)
        yield from flight.settle(0.05, 2.0, 2.0)

    def _mark(self, name: str) -> Iterator[None]:
        recorder, is_new = self._recorder, not self._recorder.knows(name)
        yield from self._fresh_frame()
        manoeuvre = recorder.mark(name)
        if is_new:
            place = self._flight.aim
            yield from self._shift(LevelPose(z=SURVEY_RISE_M))
            try:
                yield from self._fresh_frame()
                manoeuvre = recorder.survey()
            except InputError, ValidationError:
                yield from self._flight.move(place)
                raise
            yield from self._flight.move(place)
        reply = f"marked {name}: {abs(recorder.landmark(name).centre):.2f} m away"
        if is_new and not recorder.found_edges:
            reply += ", by the middle of the view, since no whole picture stands out there"
        if manoeuvre is not None:
            length_m, blind_m = sum(manoeuvre.leg_lengths_m), manoeuvre.blind_m
            reply += f"; {length_m:.1f} m from {manoeuvre.source}, {blind_m:.1f} m of it blind"
            if blind_m > self._flight.settings.blind_m:
                reply += ", which is more than controller.blind_m allows"
        self._replies.append(reply)

    def _fresh_frame(self) -> Iterator[None]:
        since_ns = self._now_ns
        for _ in self._flight.pause(3.0):
            yield
            if self._recorder.frame and self._recorder.frame.captured_ns > since_ns:
                return
        raise InputError("the camera gives no frames")
