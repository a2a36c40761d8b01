# A rig file for the refuel task: a GP25 on a YRC1000 with MotoROS, a gripper and two cameras.
# Replace every address. 192.0.2.10 is reserved for documentation, and reaches no robot.
#
#   twinyard doctor --hardware rig.yaml             check the links; moves nothing
#   twinyard teach refuel --hardware rig.yaml       store waypoints as you jog; moves nothing
#   twinyard run refuel --hardware rig.yaml         a shadow run; moves nothing
#   twinyard run refuel --hardware rig.yaml --arm   moves the robot
version: 1
name: cell-1              # Taught data belongs to this name, the hosts and the calibration.
taught: taught/refuel     # Relative to this file.
runner_timeout_s: 0.5     # Braking starts 60 ms after a missed command; this makes it final.

devices:
  arm:
    driver: motoros
    host: 192.0.2.10
    motion_port: 50240
    state_port: 50241
    byte_order: little    # `big` for an FS100.
    buffer_s: 0.1         # Motion kept queued. More rides out more jitter, but stops later.
    calibration:
      latency_s: 0.004    # From the encoders to this computer.
      joint_offsets_deg: [0, 0, 0, 0, 0, 0]
    limits:
      speed_scale: 0.1    # Of the data sheet's speeds. Raise it in steps, up to 1.
      acceleration_rad_s2: 12
      joint_min_deg: [-120, -90, -80, -190, -140, -360]
      joint_max_deg: [120, 140, 150, 190, 140, 360]
      # The box that the tool point stays in, from the middle of the arm's foot. Fit it to your cell.
      workspace_min_m: [-1.8, -1.8, 0.2]
      workspace_max_m: [1.8, 1.8, 2.4]

  gripper:
    driver: motoros_gripper
    host: 192.0.2.10
    io_port: 50242
    byte_order: little    # As the arm's.
    close_output: 1       # General signals, numbered as on the pendant.
    gripped_input: 1
    overload_input: 2

  forward_camera:
    driver: opencv
    source: /dev/v4l/by-id/YOUR-CAMERA-video-index0   # Or a device number, or a URL.
    width_px: 640
    height_px: 480
    rate_hz: 10
    calibration:
      latency_s: 0.06     # From exposure to arrival. Frames are paired with joint readings by it.
      # file: camera.yaml # Its ROS or OpenCV calibration. Frames are then undistorted.
    limits:
      hold_after_s: 0.36  # An older frame brakes the arm until frames are fresh again.
      stop_after_s: 1.86  # An older one ends the run.

  up_camera:
    driver: opencv
    source: http://192.0.2.11/stream.mjpg
