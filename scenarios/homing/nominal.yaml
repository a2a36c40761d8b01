# Take off in an unknown room of a taught building, find a landmark, and fly the map to the goal.
version: 1
task: homing
timeout_s: 240

world:
  scenery: {integer: [1, 1000000]}
  light_level: {uniform: [0.5, 1.5]}
  light_azimuth_deg: {uniform: [-180, 180]}
  start:
    edges_from_goal: 4
    spot: [{uniform: [0, 1]}, {uniform: [0, 1]}]
    heading_deg: {uniform: [-180, 180]}
  draught:
    steady_m_s: {uniform: [0, 0.25]}
    toward_deg: {uniform: [-180, 180]}
    gust_m_s: {uniform: [0.2, 0.5]}

devices:
  drone:  # The identified figures, ±20%.
    tilt_gain: {uniform: [0.8, 1.2]}
    command_delay_s: {uniform: [0.08, 0.12]}
    tilt_lag_s: {uniform: [0.1144, 0.1716]}
    velocity_lag_s: {uniform: [1.376, 2.064]}
    climb_lag_s: {uniform: [1.0, 1.5]}
    turn_lag_s: {uniform: [0.032, 0.048]}
    velocity_scale: {uniform: [0.95, 1.05]}
  front_camera:  # The published lens, with the ±1.5% by which units differ.
    latency_s: {uniform: [0.064, 0.096]}
    focal_scale: {uniform: [0.877, 0.904]}

controller:
  method: best
  goal: alpha

require:
  arrived: {equals: true}
  false_arrivals: {max: 0}
  collisions: {max: 0}

regress:  # On another CPU the teaching flight gives a map that differs in its last digits.
  checks: [replay, metrics]
  tolerances:
    metric/position_error_mm: {abs: 60}
    metric/heading_error_deg: {abs: 2}
    metric/clearance_mm: {abs: 60}
    replay/command/*: {abs: 0.004}
    replay/signal/*_pct: {abs: 3}
    replay/signal/*_px: {abs: 1}
