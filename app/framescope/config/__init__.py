"""Settings as a whole: the checked `Config`, and reading and saving its files."""
