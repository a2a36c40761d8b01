"""An arm of any kind brings its tool to a part of any kind."""
