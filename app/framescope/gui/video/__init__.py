"""The picture, what is drawn on it, and the transport under it."""
