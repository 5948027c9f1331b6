"""Exposure, focus and change: the numbers that footage checks and focusing rest on."""
