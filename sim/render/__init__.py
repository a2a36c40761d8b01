"""Draws scenes on the CPU, through any lens that OpenCV describes."""
