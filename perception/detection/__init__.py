"""Finds flat markers in images, as boxes."""
