"""Trajectory regression: references, their comparison with a run, and its reports."""
