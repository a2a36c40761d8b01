"""Finding, segmenting, tracking and locating bricks."""
