# The lamp stands anywhere in view.
version: 1
task: turntable
timeout_s: 10
world:
  bearing_deg: {uniform: [-30, 30]}
  lamp_offset_mm: [{normal: [0, 5]}, {normal: [0, 5]}, 0]
require:
  aimed: {equals: true}
  error_deg: {max: 0.5}
  turn_time_s: {max: 4}
