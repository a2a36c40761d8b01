"""Poses, kinematics, the camera model, messages, device interfaces and errors."""
