"""Networks, their training, and pose estimation."""
