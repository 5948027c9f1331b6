import numpy as np

from framescope.base.answers import Curve, HeatMap, Plot, Row, Table, TableRow
from framescope.functions.fast import Fast
from framescope.report.figures import PlotLayout
from tests.recording.making import noise, recorded
from tests.report.test_page import Page


def test_places_keep_their_proportions_and_y_points_down():
    curve = Curve(np.array([10, 10, np.nan, 12]), np.array([5, 7, np.nan, 7]))
    layout = PlotLayout.of(Plot("", "", "", [curve], spatial=True))
    assert layout.path(curve) == "M80.0 0.0h0L80.0 240.0M320.0 240.0h0"


def test_a_long_curve_keeps_its_spike():
    curve = Curve(np.arange(100_000), np.arange(100_000) == 54_321)
    path = PlotLayout.of(Plot("", "", "", [curve])).path(curve)
    assert "L217.3 0.0" in path
    assert len(path) < 60_000


def test_a_function_needs_only_its_hooks_for_a_section(tmp_path, monkeypatch):
    items = [
        Row("verdict", "<b>fine"),
        Plot("Profile", "x (µm)", "counts", [Curve(np.arange(3), np.array([1, 9, 1]), "along x")]),
        Plot("Empty", "", "", [Curve(np.zeros(1), np.full(1, np.nan))]),
        HeatMap("Where", np.array([[0.25, np.nan]])),
        Table("Jolts", ["Frame"], [TableRow(["17"], 17)]),
    ]
    monkeypatch.setattr(Fast, "answer", lambda settings, measured: items)
    monkeypatch.setattr(Fast, "advice", lambda settings, measured: ["lower fast.threshold"])
    shown = Page(recorded(tmp_path, noise(2), {"top": {"function": "fast"}}))
    assert shown["verdict"].endswith("top verdict: <b>fine top: lower top.threshold")
    assert shown["answer-top"] == (
        "top Profile 9 counts 1 0 x (µm) 2 — along x Where from 0 (blank) to 1 (full colour) 0.25 Jolts Frame 17"
    )
