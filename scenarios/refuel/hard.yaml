# The nominal cell at night, with taped-over targets, a late arm, a sinking wing and camera dropouts.
version: 1
extends: refuel/nominal

world:
  light_level: {uniform: [0.02, 0.10]}
  nozzle: &taped
    hidden_share: 0.2
    hidden_side_deg: {uniform: [-180, 180]}
  adapter: *taped
  wing_settles_mm_s: 1

devices:
  arm: {command_lag_s: 0.25}

faults:
  - &dropouts
    device: forward_camera
    kind: dropout
    in_state: servo_nozzle
    after_s: {uniform: [0.1, 1.5]}  # A servo takes over 2 s, so the first falls wholly inside it.
    for_s: 0.5
    every_s: {uniform: [1.8, 2.2]}
  - <<: *dropouts
    device: up_camera
    in_state: servo_adapter

require:
  adapter_error_mm: {max: 0.5}  # The wing sinks 0.25 mm while a command is on its way.
