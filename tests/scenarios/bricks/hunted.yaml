# From a hunt: far piles behind obstacles, one of which seems for a moment to move.
version: 1
task: bricks
seed: 0
timeout_s: 3600.0
world:
  renderer: twinyard
  light_level: 0.5121081710780111
  light_azimuth_deg: 35.32884553460826
  light_elevation_deg: 28.45518544287075
  scenery: 263287
  outdoors: null
  blank_share: 0.36169967282079457
  floor_friction: 0.6486802554224251
  start:
    x_m: 0.3427533656355889
    y_m: -1.6465510382840027
    heading_deg: 89.50725329571947
  piles:
    distance_m: 6.033077590523807
    bearing_deg: 178.82269248068417
    heading_deg: 180.0
    tilt_deg: 5.0
    red: null
    green: null
    blue: null
    spare: 1
  obstacles: 4
  walker_m_s: 0.0
  pile_shift: null
  drop: null
devices:
  base:
    rate_hz: 25.0
    latency_s: 0.004
    radius_error_pct: [0.9619591504832916, 0.12448832481877248, -0.16601956596232403, 0.45906399517141816]
    wheel_torque_nm: 20.0
    roller_resistance: 0.05638734129957046
  imu:
    rate_hz: 25.0
    latency_s: 0.004
    gyro_bias_deg_s: [-0.059932949732996746, 0.00016012204330712043, 0.1431756312778551]
    gyro_noise_deg_s: 0.05
    accelerometer_bias_m_s2: [0.010254899285995947, -0.05, 0.019243112208249105]
    accelerometer_noise_m_s2: 0.02
  arm:
    rate_hz: 62.5
    latency_s: 0.004
    command_lag_s: 0.06
    encoder_step_rad: 1.0e-05
    force_noise_n: 2.0
    force_error_n: 15.0
    friction_error_n: 4.0
  magnet:
    rate_hz: 25.0
    latency_s: 0.004
    holding_force_n: 70.0
  wrist_camera:
    rate_hz: 5.0
    latency_s: 0.06
    calibration_file: null
    width_px: 320
    height_px: 240
    model: pinhole
    focal_scale: 0.956
    aspect: 1.0
    center_offset_px: [-0.25771387783933, 0.5]
    k1: 0.0
    k2: 0.0
    k3: 0.0
    k4: 0.0
    p1: 0.0
    p2: 0.0
    mount_error_mm: [-0.323780498279852, 0.05024412923239452, 0.19721484911536424]
    mount_error_deg: [-0.1364940447834228, 0.2, -0.14057310715177612]
    exposure: 1.0
    blur_px: 0.6
    shot_noise: 0.01
    read_noise: 0.0005
    shadows: true
    antialias: true
    baseline_m: 0.05
    stereo_focal_px: 427.0
    disparity_noise_px: 0.08
    disparity_bias_px: 0.03550589666294217
    hole_share: 0.03
    min_range_m: 0.2
    max_range_m: 10.0
  front_camera:
    rate_hz: 5.0
    latency_s: 0.06
    calibration_file: null
    width_px: 424
    height_px: 240
    model: pinhole
    focal_scale: 0.7216981132075472
    aspect: 1.0
    center_offset_px: [0.14579476590980345, 0.030658842917005824]
    k1: 0.0
    k2: 0.0
    k3: 0.0
    k4: 0.0
    p1: 0.0
    p2: 0.0
    mount_error_mm: [-0.13205111363083422, 1.0, -0.5605452273559712]
    mount_error_deg: [0.12202708746512607, 0.015359810950375141, 0.005024855386430549]
    exposure: 1.0
    blur_px: 0.6
    shot_noise: 0.01
    read_noise: 0.0005
    shadows: true
    antialias: true
    baseline_m: 0.05
    stereo_focal_px: 427.0
    disparity_noise_px: 0.08
    disparity_bias_px: -0.0010305654137360981
    hole_share: 0.03
    min_range_m: 0.2
    max_range_m: 10.0
controller:
  method: best
  pattern_file: null
  pattern: null
  pattern_draw: 22193
  joint_mm: 15.0
  start:
    x_m: 0.3
    y_m: -1.6
    heading_deg: 90.0
  arm_speed_m_s: 0.6
  grasp_force_n: 25.0
  place_force_n: 18.0
  best:
    speed_m_s: 1.4
    turn_deg_s: 60.0
    relay_above_mm: 12.0
    relay_above_deg: 2.0
    attempts: 5
  paper:
    speed_m_s: 0.6
    turn_deg_s: 30.0
    search_step_deg: 45.0
    track_until_m: 1.9
    plain_pca: false
perception:
  bricks_model: null
  latency_s: 0.01
taught:
  folder: null
limits: {}
faults: []
events: []
require:
  placed_pct:
    min: 97.0
    max: null
    equals: null
  place_error_mm:
    min: null
    max: 8.0
    equals: null
  seconds_per_brick:
    min: null
    max: 60.0
    equals: null
  collisions:
    min: null
    max: 0.0
    equals: null
record:
  frame_rate_hz: 1.0
regress:
  checks: [replay, metrics]
  ending: finished
  slack_s: 0.06
  tolerances:
    metric/*_error_mm:
      abs: 3.0
      rel: 0.0
      travel: 0.0
      ignore: false
    metric/ate_mm:
      abs: 40.0
      rel: 0.0
      travel: 0.0
      ignore: false
    timing/magnet/lag_s:
      abs: 0.1
      rel: 0.0
      travel: 0.0
      ignore: false
