"""The native reader, on PyAV. Nothing imports this package until a file or stream needs it."""
