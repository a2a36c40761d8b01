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
