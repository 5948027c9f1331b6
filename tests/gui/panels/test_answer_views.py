import numpy as np

from framescope.base.answers import Curve, Plot
from framescope.gui.panels.answer_views import PlotView


def test_a_long_curve_keeps_a_jump_of_one_frame(qtbot):
    frames = np.arange(50_000)
    view = PlotView()
    qtbot.addWidget(view)
    view.show_item(Plot("Drift", "frame", "pixels", [Curve(frames, np.where(frames == 7777, 9.0, 1.0))]))
    [drawn] = view.graph.getPlotItem().listDataItems()
    x, y = drawn.getData()
    assert len(x) <= 2000
    assert (x[y.argmax()], y.max()) == (7777, 9)
