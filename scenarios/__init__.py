"""Scenario files, their schema, and one task per robot."""
