"""Measures over time, linked to the video: a line follows the frame, a click goes to one, and events are marked."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent
from PyQt6.QtWidgets import QComboBox, QGraphicsItem, QLabel, QVBoxLayout, QWidget

from framescope.config.model import Config
from framescope.gui.engine.differences import LOST, NEW
from framescope.gui.engine.findings import NO_SPANS, ClipFindings
from framescope.gui.engine.frames import ShownFrame
from framescope.gui.engine.history import Trace
from framescope.gui.measures import by_interest, measure_names
from framescope.gui.qt import Signal, present
from framescope.gui.theme import ACCENT, CAUTION, faded, is_dark
from framescope.gui.widgets import column, fill, icon_button, label, row, short_number

_MAX_POINTS = 3000
_MAX_PLOTS = 4
_NO_TRACE = Trace(np.zeros(0, np.int64), np.zeros(0))


def thinned(trace: Trace) -> tuple[NDArray[Any], NDArray[Any]]:
    """Few enough points to draw, with every spike still in them, and NaN wherever the line must break."""
    frames, values = trace.frames, trace.values
    stride = 1
    if len(frames) > _MAX_POINTS:
        stride = math.ceil(2 * len(frames) / _MAX_POINTS)  # each stride gives two points
        starts = np.arange(0, len(frames), stride)
        values = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]).ravel()
        frames = frames[starts].repeat(2)
    gaps = np.flatnonzero(np.diff(frames) > stride) + 1
    return np.insert(frames, gaps, frames[gaps]), np.insert(values, gaps, np.nan)


def _set_points(curve: Any, x: NDArray[Any], y: NDArray[Any]) -> None:
    """A curve that has these points already, as after a change of rules, is not painted again."""
    if not np.isfinite(y).any():
        x, y = x[:0], y[:0]
    if not (np.array_equal(x, curve.xData) and np.array_equal(y, curve.yData, equal_nan=True)):
        curve.setData(x, y, connect="finite")


def _long_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,.6g}"


class ShortAxis(pg.AxisItem):  # type: ignore[misc]
    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        """Leave out ticks whose numbers would overlap, as pyqtgraph's do in a low plot."""
        levels: list[tuple[float, list[float]]] = super().tickValues(low, high, size)
        if not levels or size <= 0:
            return levels
        least = QFontMetrics(self.font()).height() * abs(high - low) / size
        spacing, values = levels[0]
        if spacing < least:
            stride = math.ceil(least / spacing)
            return [(spacing * stride, values[::stride])]
        return [level for level in levels if level[0] >= least]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        fine = spacing < 1e-3 * max(map(abs, values), default=0)
        return [f"{value:.8g}" if fine else short_number(value) for value in values]


class _FrameAxis(pg.AxisItem):  # type: ignore[misc]
    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{value:.0f}" if float(value).is_integer() else "" for value in values]


class _Marks(QWidget):
    """Events and the current frame, painted over a plot. pyqtgraph would read the events' names as HTML."""

    def __init__(self, plot: "TimePlot") -> None:
        super().__init__(plot.graph)
        self._plot = plot
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        plot, area = self._plot, self._plot.area()
        with QPainter(self) as painter:
            painter.setClipRect(area)
            painter.setPen(self.palette().text().color())
            named_to = -np.inf
            for left, right, found in plot.events.bands(plot.x_of(0), plot.x_of(1) - plot.x_of(0), area.right()):
                band = QRectF(left, area.top(), max(right - left, 1), area.height())
                painter.fillRect(band, faded(CAUTION, 70 if band.width() > 4 else 150))
                if left > named_to:
                    name = QRectF(self.fontMetrics().boundingRect(found.name)).adjusted(0, 0, 6, 0)
                    name.moveBottomLeft(QPointF(left, area.bottom()))
                    painter.fillRect(name, faded(self.palette().base().color(), 170))
                    painter.drawText(name, Qt.AlignmentFlag.AlignCenter, found.name)
                    named_to = name.right()
            if plot.frame is not None:
                painter.fillRect(QRectF(plot.x_of(plot.frame), area.top(), 1, area.height()), self.palette().text())
                if plot.value is not None:  # a frame reached by a seek has no neighbour to draw a line to
                    painter.fillRect(QRectF(plot.x_of(plot.frame) - 2, plot.y_of(plot.value) - 2, 5, 5), ACCENT)


class TimePlot(QWidget):
    frame_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.frame: int | None = None
        self.value: float | None = None  # at that frame
        self.events = NO_SPANS
        self._range: tuple[int, int] | None = None
        self._drawn: object = None
        self._trace = _NO_TRACE
        self.choice = QComboBox()
        self.choice.setAccessibleName("Measure to plot")
        self.choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.choice.setFixedWidth(
            self.fontMetrics().horizontalAdvance("measures.sharpness") + 34
        )  # so that plots line up
        self.choice.setMaxVisibleItems(30)
        self.reading = label(muted=True)
        self.totals = QLabel()  # of a recording and of the new settings
        self.totals.hide()

        axes: dict[str, Any] = {"left": ShortAxis("left"), "bottom": _FrameAxis("bottom")}
        self.graph = pg.PlotWidget(axisItems=axes, enableMenu=False)
        self.graph.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.graph.setMinimumHeight(60)
        self.graph.setToolTip("Click to go to a frame. The wheel zooms; a double click shows all.")
        self.graph.hideButtons()
        self.graph.getPlotItem().layout.setContentsMargins(0, 6, 0, 0)  # room for the topmost number
        self.graph.setMouseEnabled(x=True, y=False)
        self.graph.scene().sigMouseClicked.connect(self._clicked)
        axes["left"].setWidth(self.fontMetrics().horizontalAdvance("000.0 M") + 6)
        axes["left"].setTickDensity(0.7)
        for axis in axes.values():
            axis.setStyle(maxTickLevel=1, maxTextLevel=1, tickLength=3)
        self._axes, self._box = axes, self.graph.getViewBox()
        self._retuning = False
        self._outdated, self._curve = pg.PlotCurveItem(), pg.PlotCurveItem()
        for curve in (self._outdated, self._curve):
            curve.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)  # the marks over them change more often
            self._box.addItem(curve)
        self._marks = _Marks(self)
        self._box.sigTransformChanged.connect(lambda: self._marks.update())
        self._paint_in_theme()

    def area(self) -> QRectF:
        return QRectF(self._box.sceneBoundingRect())

    def x_of(self, frame: float) -> float:
        return float(self._box.mapViewToScene(QPointF(frame, 0)).x())

    def y_of(self, value: float) -> float:
        return float(self._box.mapViewToScene(QPointF(0, value)).y())

    def offer(self, measures: list[str], chosen: str) -> None:
        if measures != [self.choice.itemText(index) for index in range(self.choice.count())]:
            self.choice.clear()
            self.choice.addItems(measures)
            view = present(self.choice.view())
            view.setMinimumWidth(view.sizeHintForColumn(0) + 24)
        self.choice.setCurrentText(chosen)

    def refresh(
        self,
        findings: ClipFindings | None,
        recorded: ClipFindings | None,
        frame: int | None,
        span: tuple[int, int] | None,
    ) -> None:
        """`span` is the source's first and last frame; without one the plot follows what has been played."""
        measure = self.choice.currentText()
        state = (findings, recorded, measure, span, self.graph.size(), self.palette().base().color())
        if (state, frame) == (self._drawn, self.frame):
            return
        if state != self._drawn:
            self._drawn, self.events = state, findings.spans if findings else NO_SPANS
            self._draw(measure, findings, recorded, span)
        self.frame = frame
        place = int(np.searchsorted(self._trace.frames, frame or 0))
        known = place < len(self._trace.frames) and self._trace.frames[place] == frame
        self.value = float(self._trace.values[place]) if known and np.isfinite(self._trace.values[place]) else None
        if known:
            self.reading.setText("" if self.value is None else _long_number(self.value))
        self._marks.setGeometry(self.graph.rect())
        self._marks.update()

    def _draw(
        self, measure: str, findings: ClipFindings | None, recorded: ClipFindings | None, span: tuple[int, int] | None
    ) -> None:
        series = self._trace = (findings.trace(measure) if findings else None) or _NO_TRACE
        before = recorded.trace(measure) if recorded and recorded is not findings else None
        if self._retuning != (before is not None):
            self._retuning = before is not None
            self._paint_in_theme()
        self.totals.setVisible(self._retuning)
        if before is not None:
            self._show_totals(before, series, is_count=measure.endswith("count"))
        elif findings is not None and not findings.as_recorded:
            before = findings.history.earlier(measure, findings.config)
        drawn = []
        for curve, trace in ((self._curve, series), (self._outdated, before or _NO_TRACE)):
            x, y = thinned(trace)
            _set_points(curve, x, y)
            drawn.append(y[np.isfinite(y)])
        self._fit_values(np.concatenate(drawn))
        if span is None and len(series.frames):
            span = (int(series.frames[0]), max(int(series.frames[-1]), 100))
        if span and span != self._range:
            zoomed = self._range is not None and np.ptp(self._box.viewRange()[0]) < np.ptp(self._range)
            self._range = span
            self._box.setLimits(xMin=span[0] - 0.5, xMax=span[1] + 0.5, minXRange=1)
            if not zoomed:
                self._show_all()
        for side, known in (("bottom", findings is not None), ("left", any(map(len, drawn)))):
            if self._axes[side].style["showValues"] != known:
                self._axes[side].setStyle(showValues=known)

    def changeEvent(self, event: QEvent | None) -> None:
        if present(event).type() == QEvent.Type.PaletteChange:
            self._paint_in_theme()

    def _paint_in_theme(self) -> None:
        muted = self.palette().placeholderText().color()
        self.graph.setBackground(self.palette().window().color())
        self._box.setBackgroundColor(self.palette().base().color())
        width = round(self.devicePixelRatioF())
        self._curve.setPen(self._new_colour() if self._retuning else ACCENT, width=width)
        self._outdated.setPen(QColor(*LOST) if self._retuning else muted, width=width)
        for axis in self._axes.values():
            axis.setPen(self.palette().mid().color())
            axis.setTextPen(muted)

    def _new_colour(self) -> QColor:
        return QColor(*NEW).darker(100 if is_dark(self.palette()) else 150)

    def _show_totals(self, recorded: Trace, new: Trace, is_count: bool) -> None:
        """Compare the two over the frames that both have: a count by its sum, anything else by its mean."""
        _, in_recorded, in_new = np.intersect1d(recorded.frames, new.frames, assume_unique=True, return_indices=True)
        lines = [f"{'Sum' if is_count else 'Mean'} over {len(in_new):,} of {len(recorded.frames):,} frames:"]
        sides = (
            ("recorded", QColor(*LOST), recorded.values[in_recorded]),
            ("new", self._new_colour(), new.values[in_new]),
        )
        for name, colour, values in sides:
            known = values[np.isfinite(values)]
            total = _long_number(float(known.sum() if is_count else known.mean())) if len(known) else "none"
            lines.append(f'<span style="color:{colour.name()}">■</span> {name} {total}')
        self.totals.setText(" &nbsp;".join(lines))

    def share_zoom(self, other: "TimePlot") -> None:
        self._box.setXLink(other._box)

    def _fit_values(self, values: NDArray[Any]) -> None:
        """For a level line pyqtgraph would keep the scale of whatever it showed before."""
        if len(values) and values.min() == values.max():
            self._box.setYRange(float(values[0]) - 1, float(values[0]) + 1)
        else:
            self._box.enableAutoRange(axis="y")

    def _show_all(self) -> None:
        if self._range:
            self._box.setXRange(self._range[0] - 0.5, self._range[1] + 0.5, padding=0)

    def _clicked(self, event: Any) -> None:
        if event.double():
            self._show_all()
        elif event.button() == Qt.MouseButton.LeftButton and self.area().contains(event.scenePos()):
            self.frame_chosen.emit(round(self._box.mapSceneToView(event.scenePos()).x()))


class TimePlots(QWidget):
    """One plot, and more on request."""

    frame_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.plots: list[TimePlot] = []
        self._config = Config(functions={})
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(8, 6, 8, 2)
        self._layout.setSpacing(0)
        self.add_button = icon_button("add", "Plot another measure", self._add)
        self._add()

    def sizeHint(self) -> QSize:
        return QSize(600, 110)

    def offer(self, config: Config, afresh: bool = False) -> None:
        """Offer these settings' measures. A plot whose measure is gone takes the best that no other plot shows."""
        self._config, measures = config, measure_names(config)
        kept = [] if afresh else [plot.choice.currentText() for plot in self.plots]
        spare = iter(measure for measure in by_interest(config) if measure not in kept)
        for plot in self.plots:
            chosen = plot.choice.currentText()
            plot.offer(measures, chosen if chosen in measures and not afresh else next(spare, ""))

    def refresh(
        self,
        findings: ClipFindings | None,
        recorded: ClipFindings | None,
        frame: int | None,
        span: tuple[int, int] | None,
    ) -> None:
        """`recorded` holds a recording's own findings, which are drawn behind those of other settings."""
        if self.isVisible():
            for plot in self.plots:
                plot.refresh(findings, recorded, frame, span)

    def show_picture(self, picture: ShownFrame) -> None:
        """With every picture. The curves are too slow to paint that often."""
        for plot in self.plots:
            value = picture.result.measure(plot.choice.currentText())
            plot.reading.setText("" if value is None else _long_number(value))

    def _add(self) -> None:
        plot = TimePlot()
        plot.frame_chosen.connect(self.frame_chosen)
        button = icon_button("close", "Remove this plot", lambda: self._remove(plot)) if self.plots else self.add_button
        side = column(plot.choice, row(plot.reading, None, button), None, spacing=2)
        side.setFixedWidth(plot.choice.width())
        line = row(side, plot.graph, stretch=plot.graph, spacing=0)
        fill(plot, column(plot.totals, line, stretch=line, spacing=0))
        if self.plots:
            plot.share_zoom(self.plots[0])
        self.plots.append(plot)
        self.offer(self._config)
        self._layout.addWidget(plot)
        present(self.add_button.defaultAction()).setEnabled(len(self.plots) < _MAX_PLOTS)

    def _remove(self, plot: TimePlot) -> None:
        self.plots.remove(plot)
        plot.deleteLater()
        present(self.add_button.defaultAction()).setEnabled(True)
