"""Runs on real rigs: assembly, teaching, link checks and the emulated rig."""
