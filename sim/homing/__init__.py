"""The AR.Drone in a building."""
