# The head turns until the ball is in the middle of its picture.
version: 1
task: pan_tilt
timeout_s: 10
world:
  ball_m: [1.5, {uniform: [-0.5, 0.5]}, {uniform: [-0.4, 0.4]}]
require:
  aim_error_deg: {max: 0.5}
