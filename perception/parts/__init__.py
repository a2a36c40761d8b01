"""Finding a known part: keypoint networks, their training, and edge alignment."""
