"""What the Ohmni makes of its downward camera."""
