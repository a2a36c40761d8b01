# The payload's step, flown by the controller in swing_damper.py.
version: 1
extends: payload/step
controller:
  method: swing_damper:SwingDamper
  parameters:
    follow_m_s2: 3.0
  mission: {step_time_s: 1, hold_s: 14}
require:  # What a first controller can be held to.
  settling_time_s: {max: 10}
  overshoot_pct: {max: 10}
  peak_swing_deg: {max: 15}
  residual_swing_deg: {max: 2}
