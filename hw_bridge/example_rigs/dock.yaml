# A rig file for the dock task: an Ohmni and its floor camera. The driver is experimental.
# Replace the address. 192.0.2.30 is reserved for documentation, and reaches no robot.
#
#   twinyard doctor --hardware rig.yaml           check the links; moves nothing
#   twinyard run dock --hardware rig.yaml         a shadow run; moves nothing
#   twinyard run dock --hardware rig.yaml --arm   moves the robot
version: 1
name: ohmni-1

# The Ohmni has no watchdog, so the guard runs on it. Every path below is on the robot.
# Leave this out if you run twinyard on the robot itself.
guard:
  ssh: root@192.0.2.30
  python: python3         # One that has this same version of Twinyard.

devices:
  base:
    driver: ohmni
    address: unix:///app/bot_shell.sock   # As the developer container sees it.
    calibration:
      wheel_diameter_m: 0.1505
      track_m: 0.332
      speed_at_250_m_s: 0.18              # Measure it: `manual_move 250 -250`.
    limits:
      speed_scale: 0.25   # Of speed_m_s. Raise it in steps, up to 1.
      speed_m_s: 0.6

  battery:
    driver: ohmni_battery
    address: unix:///app/bot_shell.sock

  down_camera:
    driver: opencv        # It needs no calibration: the controller finds its own.
    source: /dev/v4l/by-id/YOUR-HD_USB_Camera-video-index0
    width_px: 640
    height_px: 480
    rate_hz: 5
