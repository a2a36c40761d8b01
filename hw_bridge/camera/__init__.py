"""Cameras through OpenCV or the RealSense SDK, and an MJPEG server that stands in for one."""
