"""The declarations and small tools that every other part builds on."""
