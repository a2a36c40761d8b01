# The nominal site with a passer-by, the piles dragged away mid-run, and a brick dropped on the way.
version: 1
extends: bricks/nominal

world:
  walker_m_s: {uniform: [0.3, 0.7]}
  pile_shift:
    after_bricks: {integer: [1, 4]}
    by_m: [{uniform: [-0.8, 0.8]}, {uniform: [-0.8, 0.8]}]
  drop:
    brick: {integer: [1, 5]}
    after_m: {uniform: [0.5, 2]}

require:
  placed_pct: {min: 83}  # A round may lose one brick.
  seconds_per_brick: {max: 90}
  collisions: null  # The brick falls in front of a robot that needs up to 1.6 m to stop.
  avoidable_collisions: {max: 0}
