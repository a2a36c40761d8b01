"""ROS 1 and ROS 2 devices through rosbridge, and an emulator of that server."""
