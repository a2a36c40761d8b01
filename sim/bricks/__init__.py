"""The simulated building site."""
