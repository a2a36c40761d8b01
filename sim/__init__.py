"""The PyBullet world, its cameras and devices, and the scenes."""
