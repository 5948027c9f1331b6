"""A recording as one self-contained HTML page. resources/report.html is its template."""

from framescope.report.page import render

__all__ = ["render"]
