"""Fits a scenario to what a robot logged."""
