"""The reactive half of the dual controller.

Errors and commands are forward, left, up and anticlockwise, and commands are shares of full scale.
"""

import numpy as np

from ...assets.homing import datasheet
from ...core.arrays import Array
from ...core.constants import GRAVITY
from ...core.level_pose import LevelPose
from ...core.messages import TiltTarget
from .projection import Corners, project
from .settings import FeedbackSettings

_FULL_TILT_M_S2 = GRAVITY * datasheet.MOST_TILT_RAD
_PROMPT_S, _LOOP_DELAY_S = 0.01, 0.15  # What the gains are stated for.


def feedback(gains: FeedbackSettings, error: Array, rate: tuple[complex, float]) -> Array:
    """u = P e + D ė. `rate` is ė, horizontal and vertical."""
    forward, left, up, turn = error.tolist()
    push = (gains.p * complex(forward, left) + gains.d * rate[0]) / _FULL_TILT_M_S2
    climb = (gains.climb_p * up + gains.climb_d * rate[1]) / datasheet.MOST_CLIMB_M_S
    return np.array([push.real, push.imag, climb, gains.turn_p * turn / datasheet.MOST_TURN_RAD_S])


def for_link(gains: FeedbackSettings, latency_s: float) -> FeedbackSettings:
    """Slowed to keep the loop's phase margin, taking commands to be as late as readings are."""
    late_s = 2 * max(latency_s - _PROMPT_S, 0.0)
    if not late_s:
        return gains
    scale = _LOOP_DELAY_S / (_LOOP_DELAY_S + late_s)
    powers = {"p": 2, "d": 1, "climb_p": 2, "climb_d": 1, "turn_p": 1}
    return gains.model_copy(update={k: getattr(gains, k) * scale**n for k, n in powers.items()})


def gradient_matrix(corners: Corners) -> Array:
    """Turns a pose error e into the gradient of the squared image error ε = J e: Jᵀε.

    J is that of the taught view. Sidestepping and turning look almost alike in an image, so the
    heading's error counts as a part of ε. Each row is scaled to give its own axis a gain of 1.
    """
    J = project(corners, LevelPose())[1]
    curvature = J.T @ J + np.diag([0, 0, 0, len(corners)])
    scaled: Array = curvature / curvature.diagonal()[:, None]
    return scaled


def within_full_scale(command: Array) -> Array:
    limited = command.clip(-1, 1)
    limited[:2] = command[:2] / max(1.0, abs(complex(command[0], command[1])))
    return limited


def tilt_target(command: Array, expires_ns: int) -> TiltTarget:
    forward, left, up, turn = command.tolist()
    return TiltTarget(
        expires_ns=expires_ns,
        roll_rad=-left * datasheet.MOST_TILT_RAD,
        pitch_rad=forward * datasheet.MOST_TILT_RAD,
        climb_m_s=up * datasheet.MOST_CLIMB_M_S / (datasheet.DESCENT_GAIN if up < 0 else 1),
        turn_rad_s=turn * datasheet.MOST_TURN_RAD_S,
    )


def command_of(target: TiltTarget) -> Array:
    """The inverse of `tilt_target`."""
    tilt, climb, turn = datasheet.MOST_TILT_RAD, datasheet.MOST_CLIMB_M_S, datasheet.MOST_TURN_RAD_S
    rise = target.climb_m_s * (datasheet.DESCENT_GAIN if target.climb_m_s < 0 else 1)
    values = target.pitch_rad, -target.roll_rad, rise, target.turn_rad_s
    return np.divide(values, (tilt, tilt, climb, turn))
