"""Measures over time, linked to the video: a line follows the frame, a click goes to one, and events are marked."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QPainter, QPaintEvent
from PyQt6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from framescope.config.model import Config
from framescope.gui.engine.history import EventSpan, History, PlotData, focus_measures, headline_measures, measure_names
from framescope.gui.panels.scopes import short_number
from framescope.gui.qt import Signal, present
from framescope.gui.theme import ACCENT, CAUTION, faded
from framescope.gui.widgets import column, fill, icon_button, label, row
from framescope.results import Result

_MAX_POINTS = 3000
_MAX_PLOTS = 4


def thinned(series: PlotData, keep: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Few enough points to draw, with every spike still in them, and NaN wherever the line must break."""
    frames, values = series.frames, np.where(keep, series.values, np.nan)
    stride = 1
    if len(frames) > _MAX_POINTS:
        stride = -(-2 * len(frames) // _MAX_POINTS)
        starts = np.arange(0, len(frames), stride)
        values = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]).ravel()
        frames = frames[starts].repeat(2)
    gaps = np.flatnonzero(np.diff(frames) > stride) + 1
    return np.insert(frames, gaps, frames[gaps]), np.insert(values, gaps, np.nan)


def _written(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,.6g}"


class _ShortAxis(pg.AxisItem):  # type: ignore[misc]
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
            painted_to = named_to = -np.inf
            origin, step = plot.x_of(0), plot.x_of(1) - plot.x_of(0)
            for found in plot.events:
                left, right = origin + (found.first - 0.5) * step, origin + (found.last + 0.5) * step
                if right > painted_to and right > area.left() and left < area.right():
                    band = QRectF(left, area.top(), max(right - left, 1), area.height())
                    painter.fillRect(band, faded(CAUTION, 70 if band.width() > 4 else 150))
                    painted_to = right + 1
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
        self.events: tuple[EventSpan, ...] = ()
        self._range: tuple[int, int] | None = None
        self._drawn: object = None
        self.choice = QComboBox()
        self.choice.setAccessibleName("Measure to plot")
        self.choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.choice.setMaxVisibleItems(30)
        self.reading = label(muted=True)

        axes: dict[str, Any] = {"left": _ShortAxis("left"), "bottom": _FrameAxis("bottom")}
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
        self._outdated, self._curve = pg.PlotCurveItem(), pg.PlotCurveItem()
        self._box.addItem(self._outdated)
        self._box.addItem(self._curve)
        self._marks = _Marks(self)
        self._box.sigTransformChanged.connect(lambda: self._marks.update())
        self._paint_in_theme()

    def area(self) -> QRectF:
        return QRectF(self._box.sceneBoundingRect())

    def x_of(self, frame: float) -> float:
        return float(self._box.mapViewToScene(QPointF(frame, 0)).x())

    def y_of(self, value: float) -> float:
        return float(self._box.mapViewToScene(QPointF(0, value)).y())

    def offer(self, measures: list[str], preferred: str) -> None:
        if measures != [self.choice.itemText(index) for index in range(self.choice.count())]:
            chosen = self.choice.currentText()
            self.choice.clear()
            self.choice.addItems(measures)
            self.choice.setCurrentText(chosen if chosen in measures else preferred)

    def refresh(self, history: History, frame: int | None, span: tuple[int, int] | None) -> None:
        """`span` is the source's first and last frame; without one the plot follows what has been played."""
        measure = self.choice.currentText()
        state = (history, history.version, measure, frame, span, self.graph.size())
        if state == self._drawn:
            return
        self._drawn, self.frame, self.events = state, frame, history.events
        series = history.series(measure)
        for curve, keep in ((self._curve, series.current), (self._outdated, ~series.current)):
            x, y = thinned(series, keep)
            finite = np.isfinite(y).any()
            curve.setData(x if finite else x[:0], y if finite else y[:0], connect="finite")
        self._fit_values(series.values[np.isfinite(series.values)])
        if span is None and len(series.frames):
            span = (int(series.frames[0]), max(int(series.frames[-1]), 100))
        if span and span != self._range:
            zoomed = self._range is not None and np.ptp(self._box.viewRange()[0]) < np.ptp(self._range)
            self._range = span
            self._box.setLimits(xMin=span[0] - 0.5, xMax=span[1] + 0.5, minXRange=1)
            if not zoomed:
                self._show_all()
        for axis in self._axes.values():
            if axis.style["showValues"] != bool(len(series.frames)):
                axis.setStyle(showValues=bool(len(series.frames)))
        here = series.values[series.frames == frame]
        self.value = float(here[0]) if len(here) and np.isfinite(here[0]) else None
        self.reading.setText("" if self.value is None else _written(self.value))
        self._marks.setGeometry(self.graph.rect())
        self._marks.update()

    def changeEvent(self, event: QEvent | None) -> None:
        if present(event).type() == QEvent.Type.PaletteChange:
            self._paint_in_theme()

    def _paint_in_theme(self) -> None:
        muted = self.palette().placeholderText().color()
        self.graph.setBackground(self.palette().window().color())
        self._box.setBackgroundColor(self.palette().base().color())
        width = round(self.devicePixelRatioF())
        self._curve.setPen(ACCENT, width=width)
        self._outdated.setPen(muted, width=width)
        for axis in self._axes.values():
            axis.setPen(self.palette().mid().color())
            axis.setTextPen(muted)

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

    def offer(self, config: Config) -> None:
        """The measures of these settings. A plot whose measure is gone takes the most telling one."""
        measures = measure_names(config)
        wanted = (
            [rule.measure for rule in config.rules if rule.relative]
            + headline_measures(config)
            + focus_measures(config)
        )
        preferred = next((measure for measure in wanted if measure in measures), measures[0] if measures else "")
        self._config = config
        for plot in self.plots:
            plot.offer(measures, preferred)

    def refresh(self, history: History, frame: int | None, span: tuple[int, int] | None) -> None:
        if self.isVisible():
            for plot in self.plots:
                plot.refresh(history, frame, span)

    def show_values(self, result: Result) -> None:
        """With every picture. The curves are too slow to paint that often."""
        for plot in self.plots:
            value = result.measure(plot.choice.currentText())
            plot.reading.setText("" if value is None else _written(value))

    def _add(self) -> None:
        plot = TimePlot()
        plot.frame_chosen.connect(self.frame_chosen)
        button = icon_button("close", "Remove this plot", lambda: self._remove(plot)) if self.plots else self.add_button
        side = column(plot.choice, row(plot.reading, None, button), None, spacing=2)
        fill(plot, row(side, plot.graph, stretch=plot.graph, spacing=0))
        shown = {other.choice.currentText() for other in self.plots}
        measures = measure_names(self._config)
        plot.offer(measures, next((measure for measure in measures if measure not in shown), ""))
        self.plots.append(plot)
        self._layout.addWidget(plot)
        present(self.add_button.defaultAction()).setEnabled(len(self.plots) < _MAX_PLOTS)

    def _remove(self, plot: TimePlot) -> None:
        self.plots.remove(plot)
        plot.deleteLater()
        present(self.add_button.defaultAction()).setEnabled(True)
