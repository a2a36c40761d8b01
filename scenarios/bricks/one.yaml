# Fetch and lay a single brick, from a pile 3 m away: quick enough for CI.
version: 1
extends: bricks/nominal

world:
  piles: {distance_m: 3}

controller:
  pattern: G
