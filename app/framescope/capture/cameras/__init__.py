"""Cameras. `reader.py` is common to all; `opencv.py` and `genicam.py` are the two kinds of `Camera` under it."""
