# The dock is knocked aside just before contact, so the robot must back off and try again.
version: 1
extends: dock/nominal

world:
  start: {distance_m: 0.8, bearing_deg: 0, heading_deg: 0}

events:
  - {kind: move, body: dock, at_s: 4.2, by_mm: [0, 60, 0], speed_mm_s: 500}

require:
  retries: {min: 1}
