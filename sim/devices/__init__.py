"""Simulated devices, each with the rate, delay, noise and limits of the real one."""
