# Build a wall of 6 to 8 bricks in two layers, with the pattern, piles and site drawn from the seed.
version: 1
task: bricks
timeout_s: 3600  # Enough for a pattern file of 42 bricks. The mission ends by itself.

world:
  scenery: {integer: [1, 1000000]}  # Odd numbers are outdoors.
  light_level: {uniform: [0.5, 1.4]}
  light_azimuth_deg: {uniform: [-180, 180]}
  light_elevation_deg: {uniform: [25, 85]}
  blank_share: {uniform: [0.28, 0.38]}
  floor_friction: {uniform: [0.5, 0.9]}
  start:  # The controller is told the middle of these.
    x_m: {uniform: [0.1, 0.5]}
    y_m: {uniform: [-1.8, -1.4]}
    heading_deg: {uniform: [85, 95]}
  piles:
    distance_m: {uniform: [3, 8]}
    bearing_deg: {uniform: [-180, 180]}
    heading_deg: {uniform: [-180, 180]}
    tilt_deg: 5
  obstacles: {integer: [1, 4]}

devices:
  base:
    radius_error_pct: [&wheel {uniform: [-1, 1]}, *wheel, *wheel, *wheel]
    roller_resistance: {uniform: [0.02, 0.08]}
  imu:
    gyro_bias_deg_s: [&gyro {uniform: [-0.2, 0.2]}, *gyro, *gyro]
    accelerometer_bias_m_s2: [&accelerometer {uniform: [-0.05, 0.05]}, *accelerometer, *accelerometer]
  wrist_camera: &camera  # What a calibration leaves. Each camera gets its own draws.
    mount_error_mm: [&shift {uniform: [-1, 1]}, *shift, *shift]
    mount_error_deg: [&turn {uniform: [-0.2, 0.2]}, *turn, *turn]
    center_offset_px: [&center {uniform: [-0.5, 0.5]}, *center]
    disparity_bias_px: {uniform: [-0.05, 0.05]}
  front_camera: *camera

controller:
  method: best
  pattern_draw: {integer: [1, 1000000]}

record: {frame_rate_hz: 1}

require:
  placed_pct: {min: 97}
  place_error_mm: {max: 8}
  seconds_per_brick: {max: 60}
  collisions: {max: 0}

regress:  # On another CPU a frame's delay shifts all that follows, so samples are not compared.
  checks: [replay, metrics]
  tolerances:
    metric/*_error_mm: {abs: 3}
    metric/ate_mm: {abs: 40}
    timing/magnet/lag_s: {abs: 0.1}  # A few switchings, each at any phase of its readings.
