# A rig file for the payload task: an F450 with PX4 or ArduPilot, an angle sensor and a camera.
# It runs on the aircraft's companion computer. Replace every address, then, in a pilot's hover:
#
#   twinyard doctor --hardware rig.yaml              rates, height and hover thrust; moves nothing
#   twinyard run payload --hardware rig.yaml         a shadow run; moves nothing
#   twinyard run payload --hardware rig.yaml --arm   takes over. The pilot's mode switch ends it.
version: 1
name: f450-1
runner_timeout_s: 0.5     # The autopilot holds 60 ms after a missed command; this makes it final.

devices:
  autopilot:
    driver: mavlink
    firmware: px4         # Or `ardupilot`, with 8 added to its GUID_OPTIONS.
    address: serial:///dev/serial/by-id/YOUR-AUTOPILOT:921600   # Or udpin://, udpout://, tcpout://.
    system_id: 1
    after_run: hold       # Or `land`, wherever the aircraft then is.
    takeover_height_m: 1.5
    calibration:
      latency_s: 0.004    # About half of the round trip that `doctor` gives.
      home_height_m: 0.15 # Of the aircraft's centre, as it stood when armed, over the H's ground.
      # hover_thrust: 0.658   # Measure it: `doctor` gives it in a hover, with the load on.
      zero_thrust: 0.123  # These two fit an F450 on PX4 with THR_MDL_FAC at 0. Leave both out if
      thrust_exponent: 2  # the autopilot makes force proportional to the command, as ArduPilot does.
    limits:
      tilt_deg: 30
      speed_m_s: 3
      # North and west of the estimator's origin, and up from the ground. Fit it to your field.
      workspace_min_m: [-10, -10, 1.4]
      workspace_max_m: [10, 10, 6]

  swing_sensor:
    driver: mavlink_swing
    address: serial:///dev/serial/by-id/YOUR-AUTOPILOT:921600   # The same link, shared.
    system_id: 1          # As the autopilot's.
    component_id: 1       # 1 if the autopilot reads the sensor, else the sensor's own.
    calibration:
      zero_deg: [0, 0]    # What it sends with the aircraft level and the load at rest.

  down_camera:
    driver: opencv
    source: /dev/v4l/by-id/YOUR-CAMERA-video-index0
    width_px: 320
    height_px: 240
    rate_hz: 10
    calibration:
      latency_s: 0.06     # From exposure to arrival. Frames are paired with attitudes by it.
      # file: camera.yaml # Its ROS or OpenCV calibration. Frames are then resampled to the lens
      #                   # that the controller assumes, whose focal length is 0.72 of the width.
