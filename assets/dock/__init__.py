"""The Ohmni, its dock and their room."""
