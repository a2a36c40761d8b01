"""Pages and videos about runs and campaigns."""
