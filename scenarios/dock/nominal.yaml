# Dock from up to 2 m away, told neither the neck's tilt nor which of three lenses is fitted.
version: 1
task: dock
timeout_s: 90

world:
  start:
    distance_m: {uniform: [0.5, 2.0]}
    bearing_deg: {uniform: [-60, 60]}
    heading_deg: {uniform: [-180, 180]}
  neck_tilt_deg: {uniform: [-10, 10]}
  wheel_error_pct: [{uniform: [-2, 2]}, {uniform: [-2, 2]}]
  floor_friction: {uniform: [0.5, 1.0]}
  mast_hz: {uniform: [1.5, 2.2]}
  clutter: {integer: [2, 6]}
  other_robots: {integer: [0, 1]}
  scenery: {integer: [1, 1000000]}
  light_level: {uniform: [0.2, 1.5]}
  light_azimuth_deg: {uniform: [-180, 180]}
  light_elevation_deg: {uniform: [30, 90]}

devices:
  down_camera:
    field_deg: {choice: [120, 140, 160]}
    focal_scale: {uniform: [0.985, 1.015]}
    k1: {uniform: [-0.03, 0.02]}

controller:
  method: best

limits:
  base: {sideways_m_s: 0}

require:
  docked: {equals: true}
  collisions: {max: 0}

regress:  # On another CPU the dock may be seen a frame later, and the path then differs a little.
  tolerances:
    truth/*/position_m: {abs: 0.01, travel: 0.2}
    metric/lateral_error_mm: {abs: 1.5}
    metric/heading_error_deg: {abs: 0.3}
