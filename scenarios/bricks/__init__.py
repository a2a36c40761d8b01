"""The wall-building task."""
