"""The example connector of the task `connect`."""
