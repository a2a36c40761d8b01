# Cruise until the H is in sight, then hold the load over it, in gusts and among look-alikes.
version: 1
task: payload
timeout_s: 90

world:
  payload_kg: {uniform: [0.21, 0.39]}
  cable_m: {uniform: [0.9, 1.1]}
  wind:
    steady_m_s: {uniform: [0, 1]}
    toward_deg: {uniform: [-180, 180]}
    gust_m_s: {uniform: [1, 3]}
  target_m: [{uniform: [2.5, 4.5]}, {uniform: [-1, 1]}]
  target_yaw_deg: {uniform: [-180, 180]}
  distractors: {integer: [3, 6]}
  scenery: {integer: [1, 1000000]}
  light_level: {uniform: [0.2, 1.5]}
  light_azimuth_deg: {uniform: [-180, 180]}
  light_elevation_deg: {uniform: [15, 90]}

devices:
  autopilot:
    position_drift_mm: 3
    attitude_bias_deg: [{uniform: [-0.2, 0.2]}, {uniform: [-0.2, 0.2]}, {uniform: [-2, 2]}]
  swing_sensor:
    bias_deg: [{uniform: [-0.2, 0.2]}, {uniform: [-0.2, 0.2]}]
  down_camera:  # A calibrated camera, with what calibration leaves.
    focal_scale: {uniform: [0.70, 0.74]}
    k1: {uniform: [-0.03, 0.03]}
    mount_error_deg: [{uniform: [-0.2, 0.2]}, {uniform: [-0.2, 0.2]}, {uniform: [-1, 1]}]

controller:
  method: best

require:
  hover_error_mm: {max: 50}
  false_lock: {equals: false}
  slack: {equals: false}
  collisions: {max: 0}

regress:  # The H may be seen a frame later on another CPU, and the gusts then meet another flight.
  tolerances:
    truth/*/position_m: {abs: 0.05, travel: 0.1}
    truth/*/quaternion_xyzw: {abs: 10}
    reading/*: {abs: 0.3, travel: 0.1}
    command/*: {abs: 0.3}
    signal/*: {abs: 50, travel: 1}
    metric/hover_error_mm: {abs: 15}
