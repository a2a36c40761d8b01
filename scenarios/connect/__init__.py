"""The task `connect`: your own arm, tool and part."""
