"""The `homing` task."""
