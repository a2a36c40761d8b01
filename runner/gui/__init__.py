"""Watching and steering runs: a page in the browser, and PyBullet's own window."""
