"""Calibration from photographs and pose logs."""
