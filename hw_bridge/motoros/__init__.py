"""Yaskawa controllers running MotoROS, over simple_message."""
