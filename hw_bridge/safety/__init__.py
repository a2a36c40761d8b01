"""The safety guard, its limiters, and the process that runs it on hardware."""
