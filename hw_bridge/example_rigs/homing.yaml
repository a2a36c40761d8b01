# A rig file for the homing task: a Parrot AR.Drone 2.0, on its own Wi-Fi network.
# Replace both addresses with the drone's. 192.0.2.40 is reserved for documentation.
#
#   twinyard doctor --hardware rig.yaml               check the links; moves nothing
#   twinyard teach homing --hardware rig.yaml --arm   flies, as you direct it, and stores the map
#   twinyard run homing --hardware rig.yaml           a shadow run; moves nothing
#   twinyard run homing --hardware rig.yaml --arm     flies
version: 1
name: drone-1             # The map belongs to this name, the host and the calibration.
taught: taught/homing     # Relative to this file.

devices:
  drone:
    driver: ardrone
    host: 192.0.2.40
    least_charge: 0.25
    limits:               # Arming also stores these in the drone.
      tilt_deg: 12
      climb_m_s: 0.7
      turn_deg_s: 100
      ceiling_m: 2.0      # Keep it well under the room's.

  front_camera:
    driver: ardrone_camera
    host: 192.0.2.40
    calibration:
      latency_s: 0.095    # From exposure to arrival. Frames are paired with navdata by it.
      # file: ardrone_front.yaml   # This unit's ROS or OpenCV calibration.
