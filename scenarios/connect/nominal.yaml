# Bring a plug to the mouth of a charging socket, with pose, light and lens drawn from the seed.
version: 1
task: connect
timeout_s: 100  # Enough for a first run on hardware, at a tenth of the speed.

cell:
  tool:
    shape: {mesh: ../../assets/connect/plug.stl, unit: mm}

world:
  light_level: {uniform: [0.05, 1.5]}
  light_azimuth_deg: {uniform: [-180, 180]}
  light_elevation_deg: {uniform: [-50, 80]}
  scenery: {integer: [1, 1000000]}
  part:
    sideways_mm: [{uniform: [-67, 67]}, {uniform: [-67, 67]}]
    along_mm: {uniform: [-45, 45]}
    tilt_deg: [{uniform: [-10, 10]}, {uniform: [-10, 10]}]
    roll_deg: {uniform: [-30, 30]}

devices:
  camera:
    focal_scale: {uniform: [0.75, 1.25]}
    k1: {uniform: [-0.1, 0.1]}
    center_offset_px: [{uniform: [-10, 10]}, {uniform: [-10, 10]}]
    mount_error_mm: [{uniform: [-3, 3]}, {uniform: [-3, 3]}, {uniform: [-3, 3]}]
    mount_error_deg: [{uniform: [-1, 1]}, {uniform: [-1, 1]}, {uniform: [-1, 1]}]
    shot_noise: {uniform: [0.007, 0.015]}
    read_noise: {uniform: [0.0003, 0.0007]}

require:
  error_mm: {max: 0.5}
  error_deg: {max: 0.5}
  collisions: {max: 0}
