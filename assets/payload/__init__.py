"""The quadrotor with a slung load, and the ground that it flies over."""
