"""The wall-building robot and its bricks."""
