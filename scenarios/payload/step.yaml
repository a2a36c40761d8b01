# A 0.8 m step of the payload, with its mass and the cable's length unknown to the controller.
version: 1
task: payload
timeout_s: 60

world:
  payload_kg: {uniform: [0.21, 0.39]}
  cable_m: {uniform: [0.9, 1.1]}
  target_m: [0.8, 0]

devices:
  autopilot: {position_noise_mm: 2}

controller:
  method: best
  mission: {kind: hold, step_m: [0.8, 0], step_time_s: 6, hold_s: 24}

require:
  settling_time_s: {max: 3.0}
  overshoot_pct: {max: 1}
  peak_swing_deg: {max: 10}
  residual_swing_deg: {max: 1}
  slack: {equals: false}
  collisions: {max: 0}

regress:  # With no camera in it, the loop repeats on another CPU to far less than this.
  tolerances:
    truth/*/position_m: {abs: 0.0001}
    command/autopilot/*: {abs: 0.0001}
