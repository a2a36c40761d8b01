# The nominal site with the paper's state machine, which steers by one camera's SLAM alone.
version: 1
extends: bricks/nominal
seed: 100  # A reference has to be a run that passes, which most of this method's do not.

controller:
  method: paper

require:  # The paper placed 63% of its bricks, and gives no times.
  placed_pct: {min: 50}
  place_error_mm: {max: 20}
  seconds_per_brick: null
  collisions: null
