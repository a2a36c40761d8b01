"""Recognises taught pictures on walls, and measures where they are in the image."""
