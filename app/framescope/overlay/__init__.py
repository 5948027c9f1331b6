"""The marks over a frame: gathering them from the functions, and painting them without Qt."""
