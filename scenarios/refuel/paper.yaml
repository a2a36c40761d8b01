# The nominal cell under the paper's method: EPnP, centroid and area, and a proportional gain.
version: 1
extends: refuel/nominal

controller:
  method: paper

require:  # The accuracy that the paper reports.
  nozzle_error_mm: {max: 0.5}
  nozzle_error_deg: {max: 1.5}
  adapter_error_mm: {max: 0.5}
  adapter_error_deg: {max: 1.5}

regress:
  tolerances:  # On a flat target, the last bit of EPnP's input can move its tilt by a degree.
    replay/command/*: {abs: 0.002, travel: 0.015}
    replay/signal/*: {ignore: true}
