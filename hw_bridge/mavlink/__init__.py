"""Drivers and an emulator for PX4 and ArduPilot multirotors, over MAVLink 2."""
