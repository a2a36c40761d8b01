# The paper's experiment: approach one landmark again and again, then freeze what was learned.
version: 1
extends: homing/nominal
timeout_s: 6000

world:
  building:
    rooms:
      laboratory: {min_m: [0, 0], max_m: [5.5, 4]}
    landmarks:
      alpha: {at_m: [5.5, 2]}
  start: {at_m: [3.4, 2], heading_deg: 0}
  draught: {steady_m_s: 0, gust_m_s: 0.1}  # A closed room.

controller:
  mission: practice
  speed_m_s: 1.0
  feedback: {law: gradient, p: 5, turn_p: 5}
  practice: {approaches: 10, trials: 3}

require:
  trial_error_px: {max: 3}
  trial_feedback_pct: {max: 50}
