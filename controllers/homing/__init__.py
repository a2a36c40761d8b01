"""Flies a map of landmarks, and learns to anticipate."""
