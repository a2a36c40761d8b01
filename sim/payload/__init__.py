"""The quadrotor and its slung load in simulation."""
