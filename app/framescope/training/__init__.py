"""Trains a HOG model for a rigid object from a few boxes."""

from framescope.training.fit import train

__all__ = ["train"]
