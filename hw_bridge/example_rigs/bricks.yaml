# A rig file for the bricks task: a UR5 on a Summit-XL, a magnet, and two RGB-D cameras.
# Replace every address. 192.0.2.x is reserved for documentation, and reaches no robot.
#
#   twinyard doctor --hardware rig.yaml             check the links; moves nothing
#   twinyard run bricks --hardware rig.yaml         a shadow run; moves nothing
#   twinyard run bricks --hardware rig.yaml --arm   moves the robot
version: 1
name: wall-builder-1

devices:
  base:
    driver: ros_base
    host: 192.0.2.20
    port: 9090
    command_topic: /robot/cmd_vel   # An input of the multiplexer, so the gamepad overrides it.
    stamped: false                  # True where the controller takes TwistStamped.
    odometry_topic: /robot/robotnik_base_control/odom
    estop_topic: /robot/robotnik_base_hw/emergency_stop
    limits:
      speed_scale: 0.25   # Of the speeds below. Raise it in steps, up to 1.
      speed_m_s: 1.5
      turn_deg_s: 170

  imu:
    driver: ros_imu
    host: 192.0.2.20
    topic: /robot/imu/data
    mount_rpy_deg: [0, 0, 0]

  arm:
    driver: ur_rtde
    host: 192.0.2.21
    watchdog_s: 0.2       # The controller stops the arm by itself after this much silence.
    limits:
      speed_scale: 0.1    # The whole robot moves at the least of its devices' scales.
      # The box that the magnet's face stays in, from the floor under the middle of the chassis.
      workspace_min_m: [-1.0, -1.2, 0.1]
      workspace_max_m: [1.4, 1.2, 1.7]

  magnet:
    driver: ur_output     # Leave this output's "when not running" action unset on the pendant.
    host: 192.0.2.21
    bank: standard
    output: 0
  # magnet:               # Or, switched by a topic:
  #   driver: ros_magnet
  #   host: 192.0.2.20
  #   command_topic: /magnet/command
  #   state_topic: /magnet/state

  # Frames are resampled from each camera's own calibration to the lens that the controller assumes.
  wrist_camera:
    driver: realsense
    serial: "000000000000"
    width_px: 640
    height_px: 480
    rate_hz: 15

  front_camera:
    driver: ros_camera
    host: 192.0.2.20
    color_topic: /front_camera/color/image_raw/compressed
    depth_topic: /front_camera/aligned_depth_to_color/image_raw
    info_topic: /front_camera/color/camera_info
    width_px: 424
    height_px: 240
    rate_hz: 6            # Set the camera's node to this rate: every frame is carried.
