"""What a CB3 that runs ur-rtde's program does with its input registers, cycle by cycle."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from ...core.arrays import Array

CYCLE_S = 0.008
BRAKING_RAD_S2 = 12.0  # An estimate, for every stop that names no rate.
NORMAL, PROTECTIVE_STOP, E_STOP = 1, 3, 7
READY, DONE = 1, 2
CLEAR, MOVE_J, ZERO_FORCE, SPEED_J, SERVO_J, SET_WATCHDOG = 0, 1, 8, 9, 11, 35
STOPS = (15, 16, 34)


class ControllerModel:
    """It keeps the program's unsafe habit: with no watchdog set, a speed goes on for ever."""

    def __init__(self, position: Array, top_speed: Array) -> None:
        self.commanded = np.array(position)
        self.velocity = np.zeros_like(self.commanded)
        self.safety_mode, self.powered, self.running = NORMAL, True, False
        self.register = 0  # The program's answer, in `output_int_register_0`.
        self.protective_stops = self.watchdog_stops = 0
        self._top_speed = top_speed
        self._motion: Literal["brake", "servo", "speed", "move"] = "brake"
        self._goal = self.commanded  # A position or, for `speed`, a velocity.
        self._acceleration, self._speed, self._closing = BRAKING_RAD_S2, 0.0, 0.0
        self._done_at_rest = False
        self._watchdog_s, self._quiet_s = math.inf, 0.0

    def start_program(self) -> None:
        self.stop_program()
        if self.safety_mode == NORMAL and self.powered:
            self.running, self.register = True, READY

    def stop_program(self, safety_mode: int | None = None) -> None:
        self.protective_stops += safety_mode == PROTECTIVE_STOP
        self.safety_mode = safety_mode or self.safety_mode
        self.running, self._done_at_rest, self._watchdog_s = False, False, math.inf
        self._motion, self._acceleration = "brake", BRAKING_RAD_S2

    def yield_to_pendant(self) -> None:
        self.stop_program()

    def obey(self, command: int, values: Sequence[float], in_background: bool = False) -> None:
        """As when `input_int_register_0` is written. `values` are the double registers."""
        self._quiet_s = 0.0
        if not self.running:
            return
        if command == CLEAR:
            self.register = READY if self.register == DONE else self.register
        elif command in (SERVO_J, SPEED_J, MOVE_J) and math.isfinite(sum(map(abs, values))):
            self._set_off(command, values, in_background)
        elif command in STOPS:
            self._motion, self._acceleration, self._done_at_rest = "brake", BRAKING_RAD_S2, True
        elif command == SET_WATCHDOG and values[0] > 0:
            self._watchdog_s, self.register = 1 / values[0], DONE
        elif command == ZERO_FORCE:
            self.register = DONE
        else:  # Asked to, or given what is not modelled, or what would be an error in the script.
            self.stop_program()

    def cycle(self) -> None:
        self._quiet_s += CYCLE_S
        if self._quiet_s > self._watchdog_s:
            self.watchdog_stops += 1
            self.stop_program(PROTECTIVE_STOP)
        velocity = self._next_velocity()
        if not np.all(np.abs(velocity) <= 1.1 * self._top_speed):
            self.stop_program(PROTECTIVE_STOP)
            velocity = self._next_velocity()
        self.velocity, self.commanded = velocity, self.commanded + velocity * CYCLE_S
        if self._done_at_rest and np.abs(velocity).max() < 1e-9:
            self._done_at_rest, self.register = False, DONE

    def _set_off(self, command: int, values: Sequence[float], in_background: bool) -> None:
        self._goal = np.array(values[: len(self.commanded)]).clip(-1e6, 1e6)
        if command == SERVO_J:
            self._motion, self._closing = "servo", -math.expm1(-CYCLE_S / max(values[9], 0.03))
        elif command == SPEED_J:
            self._motion, self._acceleration = "speed", min(max(values[6], 1e-3), 1e3)
        else:
            self._motion, self._speed = "move", values[6]
            self._acceleration, self._done_at_rest = min(max(values[7], 1e-3), 1e3), True
            if in_background:
                self._done_at_rest, self.register = False, DONE

    def _next_velocity(self) -> Array:
        gap = self._goal - self.commanded
        if self._motion == "servo":
            return gap * (self._closing / CYCLE_S)
        wanted = self._goal if self._motion == "speed" else np.zeros_like(gap)
        if self._motion == "move" and (distance := float(np.abs(gap).max())):
            braking = math.sqrt(self._acceleration * distance)
            wanted = gap * (min(self._speed, braking, distance / CYCLE_S) / distance)
        change = wanted - self.velocity
        excess = float(np.abs(change).max()) / (self._acceleration * CYCLE_S)
        return wanted if excess <= 1 else self.velocity + change / excess
