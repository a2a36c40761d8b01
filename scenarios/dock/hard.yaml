# As nominal, with a camera that is mounted and centred badly, dim light, and two other Ohmnis.
version: 1
extends: dock/nominal

world:
  light_level: {loguniform: [0.06, 1.8]}
  floor_friction: {uniform: [0.3, 1.0]}
  mast_hz: {uniform: [1.1, 2.2]}
  clutter: {integer: [6, 12]}
  other_robots: 2

devices:
  down_camera:
    center_offset_px: [{uniform: [-10, 10]}, {uniform: [-10, 10]}]
    mount_error_mm: [{uniform: [-4, 4]}, {uniform: [-4, 4]}, {uniform: [-4, 4]}]
    mount_error_deg: [{uniform: [-1.5, 1.5]}, {uniform: [-1.5, 1.5]}, {uniform: [-1.5, 1.5]}]
    blur_px: {uniform: [0.6, 1.2]}
    latency_s: {uniform: [0.06, 0.2]}
