"""RGB-D SLAM on ORB features, alone or fused with wheels, a gyro and a second camera."""
