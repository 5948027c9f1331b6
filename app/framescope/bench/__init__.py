"""The benchmark: the public pipeline beside OpenCV, on the same frames, in one run."""
