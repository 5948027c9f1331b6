"""Writes and reads recordings. docs/format.md describes their files."""
