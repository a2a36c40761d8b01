"""Cameras that OpenCV can open, and an MJPEG server that stands in for one."""
