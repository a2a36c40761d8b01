"""Linear active disturbance rejection control (Gao), for one axis or an array of them."""

from dataclasses import dataclass

from ..core.arrays import Array


@dataclass
class Ladrc[Value: (float, Array)]:
    """For the plant ÿ = −lag·ẏ + b₀u + f, with f unknown. With e = y − z₁:

    ż₁ = z₂ + 3ω₀e,  ż₂ = z₃ − lag·z₂ + b₀u + 3ω₀²e,  ż₃ = ω₀³e,
    u = [ω_c²(r − z₁) − (2ω_c − lag) z₂ − z₃] / b₀.

    The textbook form has lag = 0, and takes an inner loop's lag for a disturbance: it overshoots.
    """

    z1: Value
    z2: Value
    z3: Value
    b0: float
    omega_c: float
    omega_o: float
    lag: float = 0.0

    def command(self, reference: Value) -> Value:
        wanted = self.omega_c**2 * (reference - self.z1) - (2 * self.omega_c - self.lag) * self.z2
        return (wanted - self.z3) / self.b0

    def observe(self, measured: Value, applied: Value, step_s: float) -> None:
        """`applied` is the command after any limiting, so that saturation winds nothing up."""
        error, w = measured - self.z1, self.omega_o
        rate = self.z3 - self.lag * self.z2 + self.b0 * applied + 3 * w**2 * error
        self.z1 = self.z1 + step_s * (self.z2 + 3 * w * error)
        self.z2 = self.z2 + step_s * rate
        self.z3 = self.z3 + step_s * w**3 * error
