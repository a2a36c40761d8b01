"""Robots and props built from published figures, and trained weights."""
