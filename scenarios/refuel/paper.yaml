# The nominal cell under the paper's method: EPnP, centroid and area, and a proportional gain.
version: 1
extends: refuel/nominal

controller:
  method: paper
