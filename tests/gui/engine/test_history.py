import numpy as np

from framescope.config.model import Config
from framescope.functions.sobel import SobelResult
from framescope.gui.engine import history as module
from framescope.gui.engine.history import History, Trace
from framescope.gui.panels.time_plot import thinned
from framescope.results import Result

CONFIG, OTHER = Config.from_dict({"sobel": {}}), Config.from_dict({"sobel": {"axes": "x"}})


def add(history, frame, energy, config=CONFIG):
    history.add(Result(frame, frame, 1, 1, 8, parts={"sobel": SobelResult(energy)}), config)


def energies(history, config=CONFIG):
    return history.values(config).columns["sobel.energy"].tolist()


def test_values_stay_with_the_settings_that_made_them():
    history = History()
    add(history, 0, 9.0)
    add(history, 1, 1.0)
    add(history, 1, 2.0, OTHER)
    assert (energies(history, OTHER), history.earlier("sobel.energy", OTHER).values.tolist()) == ([2], [9, 1])
    assert energies(history, Config.from_dict({"sobel": {}})) == [9, 1]


def test_a_clip_keeps_every_frame_and_its_gaps():
    history = History(first=5)
    for frame in (5, 6, 300_000, 9):
        add(history, frame, float(frame))
    assert history.stretches(CONFIG) == [range(5, 7), range(9, 10), range(300_000, 300_001)]
    assert energies(history) == [5, 6, 9, 300_000]


def test_a_live_source_forgets_its_older_half_and_carries_on_through_a_change(monkeypatch):
    monkeypatch.setattr(module, "MOST_LIVE_FRAMES", 8)
    history = History()
    history.live = True
    for frame in range(10):
        add(history, frame, float(frame), CONFIG if frame < 6 else OTHER)
    assert (energies(history, OTHER), history.result(3, OTHER)) == ([4, 5, 6, 7, 8, 9], None)


def test_a_thinned_plot_keeps_spikes_and_gaps():
    frames = np.r_[0:50_000, 60_000:100_000]
    x, y = thinned(Trace(frames, np.where(frames == 777, 9.0, 1.0)))
    assert len(x) < 4000
    assert (np.nanmax(y), np.isnan(y).sum()) == (9, 1)
