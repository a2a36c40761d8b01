"""Driving a holonomic base round obstacles. Places on the floor are x + iy."""
