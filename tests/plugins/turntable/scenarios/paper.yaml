# The same, at half the gain.
extends: turntable/nominal
controller:
  method: paper
