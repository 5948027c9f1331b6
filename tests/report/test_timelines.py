import re

import numpy as np
import pytest

from framescope.report.timelines import MeasureSeries, TimeAxis


def series_of(values):
    frames, series = np.arange(len(values)), MeasureSeries("a", "")
    series.add(frames, TimeAxis(0, len(values) - 1, 1).columns(frames.astype(float)), np.array(values, float))
    return series


def test_hours_of_footage_stay_small_and_keep_their_spikes():
    values = np.random.default_rng(0).uniform(49, 51, 1_000_001)
    values[[250_000, 750_001]] = 100, 0
    series = series_of(values)
    assert (series.high_frame, series.low_frame) == (250_000, 750_001)
    assert len(series.path()) < 16_000
    columns = {int(x): (float(a), float(b)) for x, a, b in re.findall(r"L(\d+) ([\d.]+)V([\d.]+)", series.path())}
    assert [x for x, ends in columns.items() if min(ends) == 0] == [250]
    assert [x for x, ends in columns.items() if max(ends) == 100] == [750]


def test_missing_values_break_the_line():
    assert series_of([0, 1, np.nan, 2, np.nan]).path() == "M0 100h0L250 50M750 0h0"


def test_every_event_shows_and_neighbours_merge():
    axis = TimeAxis(0, 100_000, 0.04)
    assert axis.bands([(0, 0), (50_000, 50_000), (100_000, 100_000)]) == (
        "M0 0H2V100H0zM500 0H502V100H500zM998 0H1000V100H998z"
    )
    assert axis.bands((t, t) for t in range(10_000, 20_000)) == "M100 0H202V100H100z"
    assert axis.bands([]) == ""


@pytest.mark.parametrize("end", [0.04, 6, 3600, 9e8])
def test_a_few_distinct_ticks(end):
    labels = [label for _, label in TimeAxis(0, end, 0.04).ticks()]
    assert 3 <= len(set(labels)) == len(labels) <= 9
