"""Zoom, readout, overlays, display levels and scopes."""

import cv2
import numpy as np
import pytest
from PyQt6.QtCore import QPoint, QPointF, Qt
from PyQt6.QtGui import QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from framescope.config.model import Config
from framescope.functions.histogram import HistogramResult
from framescope.gui.engine.frames import ShownFrame
from framescope.gui.panels.scopes import bars_of
from framescope.gui.video.paint_timing import time_painting
from framescope.results import Result
from tests.gui.driver import HEIGHT, WIDTH, frame_image, write_clip

CORNER = (64, 255, 128)


def test_zoom_keeps_the_pixel_under_the_pointer_and_reads_it_out(start, clip):
    user = start(clip, {"histogram": {}})
    video, image, at = user.window.video, frame_image(0), user.at(70, 20)
    fitted = video.transform
    plain = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(video, QWheelEvent(QPointF(at), QPointF(), QPoint(), QPoint(0, 720), *plain))
    assert video.transform.scale == pytest.approx(4 * fitted.scale)
    QTest.mouseMove(video, at)
    assert user.window.status.readout.text() == f"x 70  y 20  value {image[20, 70]}"
    user.drag(at, at + QPoint(round(3 * video.transform.scale), 0))
    assert video.grab().toImage().pixelColor(at).red() == image[20, 67]
    user.keys("0")
    assert user.window.status.zoom.text() == "100%"
    user.keys("F")
    assert video.transform == fitted


def test_marks_sit_on_their_pixels_and_have_a_switch(start, clip):
    user = start(clip, {"fast": {"threshold": 90}})
    corners = user.picture.result.fast.corners
    painted = user.window.video.grab().toImage()
    assert {painted.pixelColor(user.at(x, y)).getRgb()[:3] for x, y, _ in corners} == {CORNER}
    user.window.control_tabs.setCurrentWidget(user.window.view_panel)
    user.click(user.window.view_panel.layers["corners"])
    assert user.painted(CORNER) == 0


@pytest.mark.parametrize(("aspect", "size"), [(2, (2 * WIDTH, HEIGHT)), (0.5, (WIDTH, 2 * HEIGHT))])
def test_non_square_pixels_are_stretched_with_their_marks_readout_and_drawing(start, tmp_path, aspect, size):
    user = start(write_clip(tmp_path / "clip.mp4", pixel_aspect=aspect), {"fast": {"threshold": 90}})
    video, shown = user.window.video, user.at(WIDTH - 0.5, HEIGHT - 0.5) - user.at(-0.5, -0.5)
    assert shown.x() / shown.y() == pytest.approx(size[0] / size[1], rel=0.01)
    assert max(shown.x() / video.width(), shown.y() / video.height()) == pytest.approx(1, abs=0.01)
    video.hide_layers(frozenset({"coverage"}))
    painted = video.grab().toImage()
    assert {painted.pixelColor(user.at(x, y)).getRgb()[:3] for x, y, _ in user.picture.result.fast.corners} == {CORNER}
    assert painted.pixelColor(user.at(94, 62)).red() == frame_image(0)[62, 94]
    assert (video.snapshot().width(), video.snapshot().height()) == size
    user.keys("+")
    QTest.mouseMove(video, user.at(50, 30))
    assert user.window.status.readout.text() == f"x 50  y 30  value {frame_image(0)[30, 50]}"
    user.keys("R")
    user.drag(user.at(29.5, 19.5), user.at(59.5, 39.5))
    user.drag(user.at(45, 19.5), user.at(47, 22.5))
    assert user.config.fast.region == (32, 23, 30, 20)


@pytest.mark.filterwarnings("ignore:the source has 16 bits")
def test_display_levels_leave_the_analysis_alone(start, tmp_path):
    image = np.tile(np.array([1000, 1400, 2200, 3000], np.uint16), (8, 4))
    cv2.imwrite(str(tmp_path / "deep.png"), image)
    user = start(tmp_path / "deep.png", {"minmax": {}})
    result, fields = user.picture.result, user.window.view_panel.fields
    user.window.control_tabs.setCurrentWidget(user.window.view_panel)
    user.click(fields["automatic"].box)
    user.until(lambda: user.picture.pixels[0, :4, 0].tolist() == [0, 51, 153, 255])
    user.type(fields["white"].box, "2000")
    user.until(lambda: user.picture.pixels[0, :4, 0].tolist() == [0, 102, 255, 255])
    assert user.picture.result is result
    QTest.mouseMove(user.window.video, user.at(3, 3))
    assert user.window.status.readout.text().endswith("value 3000")


def test_views_and_scopes_follow_their_switches(start, tmp_path):
    picture = np.zeros((32, 32, 3), np.uint8)
    picture[:, 16:] = (10, 200, 250)
    cv2.imwrite(str(tmp_path / "edge.png"), picture)
    user = start(tmp_path / "edge.png", {"histogram": {}})
    user.window.control_tabs.setCurrentWidget(user.window.view_panel)
    user.choose(user.window.view_panel.fields["show"].box, "focus peaking")
    user.click(user.window.view_panel.fields["zebra"].box)
    user.until(lambda: user.painted((255, 48, 48)) and user.painted((64, 140, 255)) and user.painted((250, 200, 10)))
    user.show_scopes()
    assert user.picture.colour_counts is None
    user.click(user.window.scopes.rgb)
    user.until(lambda: user.picture.colour_counts is not None)
    assert user.picture.colour_counts[0, 250] == 512
    user.type(user.field("histogram", "region").box, "15, 0, 17, 32")
    user.applied()
    linear = user.window.scopes.histogram.grab().toImage()
    user.click(user.window.scopes.log)
    assert user.window.scopes.histogram.grab().toImage() != linear


def test_levels_are_dragged_on_the_histogram_and_shown_in_a_colour_map(start, clip):
    user = start(clip, {"histogram": {}})
    user.show_scopes()
    histogram = user.window.scopes.histogram
    user.drag(QPoint(round(histogram.x_of(255)), 9), QPoint(round(histogram.x_of(100)), 9), histogram)
    user.until(lambda: user.picture.levels == (0, 100))
    user.window.control_tabs.setCurrentWidget(user.window.view_panel)
    user.choose(user.window.view_panel.fields["colour map"].box, "viridis")
    brightest = np.unravel_index(frame_image(0).argmax(), (HEIGHT, WIDTH))
    user.until(lambda: user.picture.pixels[brightest][2::-1].tolist() == [253, 231, 37])


def test_the_line_profile_follows_its_line_and_the_vectorscope_the_colours(start, tmp_path):
    picture = np.zeros((32, 32, 3), np.uint8)
    picture[16:] = (0, 0, 255)
    cv2.imwrite(str(tmp_path / "red.png"), picture)
    user = start(tmp_path / "red.png", {"histogram": {}})
    scopes = user.window.scopes
    user.keys("P")
    user.drag(user.at(5, 14), user.at(5, 17))
    assert scopes.profile.isVisible()
    assert scopes.profile.values(user.picture).tolist() == [0, 0, 76, 76]
    user.click(scopes.vectorscope_on)
    user.until(lambda: user.picture.chroma_counts is not None)
    assert np.argwhere(user.picture.chroma_counts == 512).tolist() == [[64, 64], [127, 42]]
    assert not scopes.grab().isNull()


@pytest.mark.parametrize(("bits", "bins"), [(8, 256), (8, 64), (8, 100), (10, 256), (10, 1024)])
def test_the_histogram_of_stretched_luma_has_no_comb(bits, bins):
    steps, levels = 219 << (bits - 8), 1 << bits
    values = np.rint(np.arange(steps + 1) * (levels - 1) / steps).astype(int)
    counts = np.bincount(values * bins // levels, minlength=bins)
    result = Result(0, 0, steps + 1, 1, bits, parts={"histogram": HistogramResult(counts)})
    config = Config.from_dict({"histogram": {"bins": bins}})
    stretched, stored = (bars_of(ShownFrame(result, config, None, [], stretched=on)) for on in (True, False))
    assert set(stretched.heights) == {1}
    assert len(set(stored.heights)) > 1
    assert stretched.clipped == (counts[0] / (steps + 1), counts[-1] / (steps + 1))


def test_the_histogram_scope_works_without_the_function(start, clip):
    user = start(clip, {"sobel": {}})
    user.show_scopes()
    user.click(user.window.scopes.waveform_on)
    user.keys("Right")
    user.shows(1)
    np.testing.assert_array_equal(bars_of(user.picture).heights, np.bincount(frame_image(1).ravel(), minlength=256))


def test_painting_is_timed_for_the_benchmark(qapp):
    seconds = time_painting(320, 240, 100)
    assert len(seconds) == 30
    assert min(seconds) > 0


def test_a_level_plot_does_not_keep_the_last_measures_scale(start, clip):
    user = start(clip, {"sobel": {}, "fast": {"threshold": 255}})
    plot = user.window.plots.plots[0]
    user.keys("Right")
    user.shows(1)
    user.choose(plot.choice, "sobel.energy")
    user.until(lambda: plot.value)
    user.choose(plot.choice, "fast.count")
    user.until(lambda: plot.value == 0)
    assert plot.y_of(0) - plot.y_of(1) > plot.area().height() / 3
