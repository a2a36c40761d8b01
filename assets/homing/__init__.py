"""The AR.Drone 2.0, and the rooms and pictures that it flies among."""
