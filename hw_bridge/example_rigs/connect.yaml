# A rig file for the connect task: an arm, here a GP25 with MotoROS, and a camera on its tool.
# Replace every address. 192.0.2.10 is reserved for documentation, and reaches no robot.
# refuel.yaml explains the steps and the arm's other keys; bricks.yaml shows a UR arm.
version: 1
name: cell-1
taught: taught/connect

devices:
  arm:
    driver: motoros
    host: 192.0.2.10
    limits:
      speed_scale: 0.1    # Of the data sheet's speeds. Raise it in steps, up to 1.

  camera:
    driver: opencv
    source: /dev/v4l/by-id/YOUR-CAMERA-video-index0   # Or a device number, or a URL.
