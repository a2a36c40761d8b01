# Hold the payload still against a sinusoidal force on it.
version: 1
task: payload
timeout_s: 60

world:
  payload_kg: {uniform: [0.21, 0.39]}
  cable_m: {uniform: [0.9, 1.1]}
  target_m: [0, 0]
  disturbance:  # The paper gives no figures; these swing a still load by 1.5 to 8 degrees.
    amplitude_n: {uniform: [0.1, 0.3]}
    frequency_hz: {uniform: [0.05, 0.25]}
    toward_deg: {uniform: [-180, 180]}
    from_s: 6

controller:
  method: best
  mission: {kind: hold, step_time_s: 6, hold_s: 24}

require:
  rms_error_mm: {max: 100}
  slack: {equals: false}
  collisions: {max: 0}

regress:  # With no camera in it, the loop repeats on another CPU to far less than this.
  tolerances:
    truth/*/position_m: {abs: 0.0001}
    command/autopilot/*: {abs: 0.0001}
