"""Docking: calibration from the base, tracking the dock, and the mission."""
