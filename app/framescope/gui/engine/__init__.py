"""The window's threads, and what they share with it. Nothing here is a widget."""
