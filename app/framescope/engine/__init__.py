"""Runs the functions over frames: the pipeline, its runs, and the double-buffered stage."""
