"""The crossings, visits and events of a format-1 recording, which does not store them.

This package is a frozen copy of the first release's tracker, lines, zones and rules. It exists so that an old recording
keeps the answers that it had while `framescope.analysis` improves. Do not change what it computes.
"""

from framescope.recording.version1.analyser import FrozenAnalyser

__all__ = ["FrozenAnalyser"]
