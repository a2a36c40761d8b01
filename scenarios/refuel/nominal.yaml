# Pick up the nozzle and lock it onto the wing, with poses, light and lenses drawn from the seed.
version: 1
task: refuel
timeout_s: 150  # Enough for a first run on hardware, at a tenth of the speed.

world:
  light_level: {uniform: [0.05, 1.5]}
  light_azimuth_deg: {uniform: [-180, 180]}
  light_elevation_deg: {uniform: [-50, 80]}  # Below the horizon: lamps and glare off the apron.
  scenery: {integer: [1, 1000000]}
  nozzle:
    sideways_mm: [{uniform: [-100, 100]}, {uniform: [-100, 100]}]
    along_mm: {uniform: [-60, 60]}
    tilt_deg: [{uniform: [-10, 10]}, {uniform: [-10, 10]}]
    roll_deg: {uniform: [-30, 30]}
  adapter:
    sideways_mm: [{uniform: [-100, 100]}, {uniform: [-100, 100]}]
    along_mm: {uniform: [-60, 60]}
    tilt_deg: [{uniform: [-10, 10]}, {uniform: [-10, 10]}]
    roll_deg: {uniform: [-180, 180]}

devices:
  arm: {command_lag_s: 0.1}
  forward_camera: &camera  # Each camera gets its own draws.
    focal_scale: {uniform: [0.75, 1.25]}
    k1: {uniform: [-0.1, 0.1]}
    center_offset_px: [{uniform: [-10, 10]}, {uniform: [-10, 10]}]
    mount_error_mm: [{uniform: [-3, 3]}, {uniform: [-3, 3]}, {uniform: [-3, 3]}]
    mount_error_deg: [{uniform: [-1, 1]}, {uniform: [-1, 1]}, {uniform: [-1, 1]}]
    shot_noise: {uniform: [0.007, 0.015]}
    read_noise: {uniform: [0.0003, 0.0007]}
  up_camera: *camera

controller:
  method: best

require:
  locked: {equals: true}
  collisions: {max: 0}
  peak_force_n: {max: 200}
  servo_time_s: {max: 10}
  servo_rebound_mm: {max: 2}
  nozzle_error_mm: {max: 0.2}
  nozzle_error_deg: {max: 0.15}
  adapter_error_mm: {max: 0.2}
  adapter_error_deg: {max: 0.15}
