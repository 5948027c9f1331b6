"""Optical flow: corners followed from frame to frame, and the motion of the picture that they show."""
