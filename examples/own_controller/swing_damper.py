"""A controller of your own, for the task `payload`: a PD law that also follows the swing."""

import math

from twinyard.controllers.payload.law import Pairing
from twinyard.core.clock import to_s
from twinyard.core.constants import GRAVITY
from twinyard.core.interfaces import Decision
from twinyard.core.messages import AttitudeTarget, HoldPosition
from twinyard.core.settings import NonNegative, Positive, Section
from twinyard.core.thrust import tilt_for


class SwingDamper:
    states = ("hold", "step", "done")

    class Parameters(Section):
        stiffness: Positive = 2.0
        """Acceleration for each metre of error, per second squared."""
        damping: Positive = 2.6
        """Against the aircraft's velocity, per second."""
        follow_m_s2: NonNegative = 3.0
        """Acceleration towards the load, for each radian of swing."""

    def __init__(self, parameters, setup):
        self.parameters = parameters  # Replaced when a slider or an event changes one.
        self.mission = setup.settings.mission
        self.period_ns = setup.period_ns
        self.readings = Pairing()
        self.start = self.seen = None

    def step(self, now_ns, inbox):
        self.readings.flights += inbox.get("autopilot", ())
        self.readings.swings += inbox.get("swing_sensor", ())
        for seen in self.readings.ready():
            self.start, self.seen = self.start or seen, seen
        if self.seen is None:
            return Decision(state="hold")

        expires_ns = now_ns + 5 * self.period_ns
        since_s = to_s(now_ns) - self.mission.step_time_s
        if since_s >= self.mission.hold_s:
            hand_back = HoldPosition(expires_ns=expires_ns)
            return Decision(state="done", commands={"autopilot": hand_back}, finished=True)

        seen, gains = self.seen, self.parameters  # A horizontal vector is x + iy.
        error = self.start.position + (since_s >= 0) * complex(*self.mission.step_m) - seen.position
        sideways = gains.stiffness * error - gains.damping * seen.velocity
        sideways += gains.follow_m_s2 * seen.swing
        upward = GRAVITY + 4 * (self.start.height - seen.height) - 4 * seen.climb
        yaw = self.start.yaw
        roll, pitch, thrust = tilt_for(sideways, upward, yaw, math.radians(20))
        target = AttitudeTarget(
            expires_ns=expires_ns,
            roll_rad=roll,
            pitch_rad=pitch,
            yaw_rad=yaw,
            thrust=thrust / GRAVITY,
        )
        return Decision(
            state="step" if since_s >= 0 else "hold",
            commands={"autopilot": target},
            signals={"error_m": abs(error)},
        )
