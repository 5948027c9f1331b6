"""A run's answers and its verdict, worded once for the terminal, the report and the window."""

from framescope.summary.assemble import summarise_columns
from framescope.summary.checks import SourceFacts
from framescope.summary.log import RunLog
from framescope.summary.model import Summary

__all__ = ["RunLog", "SourceFacts", "Summary", "summarise_columns"]
