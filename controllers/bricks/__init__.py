"""The missions of the wall builder."""
