"""Network streams."""
