"""Runs a recording again, or sets two side by side, and explains how they differ."""
