"""Flying a slung load."""
