"""A recording of the first release, with tracks, a line, a zone and rules, keeps the answers that it had."""

from pathlib import Path

import pytest

import framescope as fs

COUNTS = Path(__file__).parent / "version-1-counts"


@pytest.mark.parametrize("table", ["crossings", "visits", "events"])
def test_its_tables_are_those_that_the_first_release_exported(framescope, table):
    expected = (COUNTS.with_name("version-1-counts-answers") / f"{table}.csv").read_text()
    assert framescope("export", COUNTS, "--table", table).stdout == expected


def test_it_replays(opencl):
    fs.testing.assert_replays(COUNTS, opencl)
