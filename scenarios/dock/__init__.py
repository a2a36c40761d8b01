"""The docking task."""
