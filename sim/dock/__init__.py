"""The Ohmni and its dock in a room: physics, devices and labelled frames."""
