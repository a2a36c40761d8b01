"""A run's `run.mcap`: writing it as the run goes, and reading it back."""
