"""Finishes that the robots and props share."""

from .visual import Material

STEEL = Material(color=(0.56, 0.56, 0.58), specular=0.25, shininess=30)
ALUMINIUM = Material(color=(0.42, 0.43, 0.45), specular=0.2, shininess=20)
ANODISED = Material(color=(0.09, 0.095, 0.11), specular=0.08, shininess=25)
BRASS = Material(color=(0.3, 0.2, 0.06), specular=0.2, shininess=30)
RUBBER = Material(color=(0.02, 0.02, 0.022), specular=0.05, shininess=10)
# Cameras model no ambient occlusion, so the floors of deep recesses are given a dark finish.
RECESS = Material(color=(0.035, 0.035, 0.04))
GLASS = Material(color=(0.01, 0.02, 0.04), specular=0.8, shininess=90)
WHITE = Material(color=(0.72, 0.73, 0.74), specular=0.2, shininess=40)
RED = Material(color=(0.5, 0.025, 0.02), specular=0.2, shininess=35)
YELLOW = Material(color=(0.75, 0.48, 0.02), specular=0.1)
ORANGE = Material(color=(0.8, 0.16, 0.01), specular=0.1)
BLUE = Material(color=(0.015, 0.1, 0.48), specular=0.3, shininess=45)
