import numpy as np

from framescope.config.model import Config
from framescope.functions.sobel import SobelResult
from framescope.gui.engine.history import CAPACITY, EventSpan, History, PlotData
from framescope.gui.panels.time_plot import thinned
from framescope.results import Result

CONFIG = Config.from_dict({"sobel": {}})


def add(history, frame, energy, config=CONFIG):
    history.add(Result(frame, frame, 1, 1, 8, parts={"sobel": SobelResult(energy)}), config)


def test_values_from_other_settings_are_not_current_and_the_peak_starts_afresh():
    history = History()
    add(history, 0, 9.0)
    add(history, 1, 1.0)
    add(history, 1, 2.0, Config.from_dict({"sobel": {"axes": "x"}}))
    series = history.series("sobel.energy")
    assert (series.values.tolist(), series.current.tolist(), history.peak) == ([9, 2], [False, True], (2, 1))


def test_the_oldest_frames_give_way():
    history = History()
    for frame in (0, 1, CAPACITY):
        add(history, frame, float(frame))
    assert history.series("sobel.energy").values.tolist() == [1, CAPACITY]


def test_a_short_pass_does_not_undo_the_events_of_a_long_one():
    history = History()
    history.set_events([EventSpan(10, 20, "blur"), EventSpan(48, 50, "black")], 0, 50)
    history.set_events([EventSpan(13, 13, "blur")], 12, 30)
    history.set_events([EventSpan(49, 55, "black")], 49, 60)
    assert history.events == (EventSpan(10, 20, "blur"), EventSpan(48, 55, "black"))
    history.set_events([], 0, 60)
    assert history.events == ()


def test_a_thinned_plot_keeps_spikes_and_gaps():
    frames = np.r_[0:50_000, 60_000:100_000]
    values = np.where(frames == 777, 9.0, 1.0)
    current = np.ones(len(frames), bool)
    x, y = thinned(PlotData(frames, values, current), current)
    assert len(x) < 4000
    assert (np.nanmax(y), np.isnan(y).sum()) == (9, 1)
